dwell_layer(query dwell_recording)
target_sources(dwell_query PRIVATE ../recorder/frame_meanings.c)
