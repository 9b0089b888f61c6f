"""Maps a Megatron-LM checkout's files to its unit tests and their CI lanes, running nothing."""
