"""Fills the skill's sbatch template: options become a Job, and a Job becomes a script."""
