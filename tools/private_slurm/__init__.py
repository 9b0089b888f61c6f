"""A throwaway Slurm cluster on one machine, which nothing outside can reach."""
