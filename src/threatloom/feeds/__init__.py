"""One module per feed format, each turning bytes into records. Downloading is kept apart, in `live`."""
