# exercise 10.1
best_place = {
    "the program that you change every day": "home",
    "800 GB of temporary files that one job writes and reads": "scratch",
    "2 TB of data from a finished paper, to be kept for ten years": "archive",
    "the only copy of a 5 MB table for next week's talk": "home",
}


# exercise 10.2
def seconds_saved(size_mb, passes, shared_speed, local_speed):
    direct = passes * size_mb / shared_speed
    staged = size_mb / shared_speed + passes * size_mb / local_speed
    return direct - staged


# exercise 10.3
rescue_command = r"""
srun --nodelist=node17 --time=5 cp /scratch/darts.k3Qx9a/hits.txt .
"""

# exercise 10.4
careful_script = r"""
#!/bin/bash
#SBATCH --time=00:10:00
set -e
folder=$(mktemp -d "$SCRATCH/darts.XXXXXX")
echo "Working on $SLURMD_NODENAME in $folder"
trap 'rm -rf "$folder"' EXIT TERM
cp count_darts.py darts.txt "$folder"
cd "$folder"
python3 count_darts.py
trap - EXIT TERM
cp hits.txt "$SLURM_SUBMIT_DIR"
rm -rf "$folder"
"""

# exercise 10.5
pbs_script = r"""
#!/bin/bash
#PBS -N darts
#PBS -l select=1:ncpus=2:mem=1gb:scratch_local=2gb
#PBS -l walltime=00:10:00
set -e
cd "$PBS_O_WORKDIR"
echo "Working on $HOSTNAME in $SCRATCHDIR"
trap clean_scratch EXIT TERM
cp count_darts.py darts.txt "$SCRATCHDIR"
cd "$SCRATCHDIR"
python3 count_darts.py
trap - EXIT TERM
cp hits.txt "$PBS_O_WORKDIR"
clean_scratch
"""

# exercise 10.6
friends_plan = """
An interactive job ends when its connection drops, so one closed laptop loses the work, and the
node stands idle if it finishes at night. Scratch has no backup and is purged within weeks. Submit
a batch job that copies its results to home, or to the archive if they are large.
"""


# exercise 10.7
lab_script = r"""
#!/bin/bash
#SBATCH --cpus-per-task=1
#SBATCH --mem=200M
#SBATCH --time=5
set -e
folder=$(mktemp -d "${SCRATCH:-/tmp}/lab.XXXXXX")
trap 'rm -rf "$folder"' EXIT TERM
cp my_darts.py seed.txt "$folder"
cd "$folder"
python3 my_darts.py
trap - EXIT TERM
cp my_hits.txt "$SLURM_SUBMIT_DIR"
rm -rf "$folder"
"""
# submit: sbatch --wait --job-name={{lab.name}} --partition={{cpu}} lab10.sh
