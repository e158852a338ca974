dwell_layer(target dwell_base)
