/* Whether a parked task gets anywhere. Recordings store these values: only append. */
#pragma once

enum task_motion {
	MOTION_UNKNOWN, /* no earlier poll saw it, or its runtime does not tell */
	MOTION_MOVING,
	MOTION_STILL, /* it has been in this one wait for most of the time since it was first seen
		       */
	MOTION_COUNT,
};
