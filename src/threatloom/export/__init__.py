"""One module per format that Threatloom writes."""
