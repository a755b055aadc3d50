"""Programs that `ibi bench` sends through the raw REPL. No image or install holds them."""
