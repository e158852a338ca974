dwell_layer(analysis dwell_query)
