"""Entity resolution: which nodes are one thing. Each resolver only proposes; claims keep their own ids."""
