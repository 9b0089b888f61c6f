"""Reading shell text into commands, and commands into the programs that they start."""
