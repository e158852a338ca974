dwell_layer(query dwell_recording)
