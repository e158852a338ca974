dwell_layer(analysis dwell_recording)
