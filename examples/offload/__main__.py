from ..ranks import run_ranks
from .demo import compare  # new ranks cannot import a function from a package's __main__

if __name__ == "__main__":
    run_ranks(compare, 2)
