"""Reports -> sentences -> entities -> triples -> graph ids. Each stage annotates one `Document`."""
