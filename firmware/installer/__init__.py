"""Programs that `ibi provision` sends through the raw REPL. No board stores them."""
