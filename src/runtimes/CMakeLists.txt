dwell_layer(runtimes dwell_base)
