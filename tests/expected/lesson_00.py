PROMISES = ["#SBATCH --job-name=first-job"]

MISTAKES = []

ALSO_RIGHT = []
