/* What a frame is to the program's author. Recordings store these among a frame's flags. */
#pragma once

enum frame_role {
	/* Native code of an interpreter itself. Readers fold it away where a script's frames are.
	 */
	ROLE_MACHINERY = 4,
	/* A script's or Go's code of the standard library or of an installed package. */
	ROLE_LIBRARY = 8,
	ROLE_IMPORT = 16,    /* what it calls is the loading of a module */
	ROLE_COLLECTOR = 32, /* it stands for the garbage collector */
	ALL_ROLES = ROLE_MACHINERY | ROLE_LIBRARY | ROLE_IMPORT | ROLE_COLLECTOR,
};
