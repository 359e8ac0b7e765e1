# exercise 14.2
lab_script = r"""
#!/bin/bash
#SBATCH --nodes=1
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=1
#SBATCH --mem=400M
#SBATCH --time=5
for ranks in 1 2 3 4; do
    time srun --ntasks="$ranks" python scan.py 64 800 "$1" 12
done
"""
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab14.sh {{lab.seed}}


# exercise 14.3
report = r"""
Each rank takes every n-th temperature, and rank 0 gathers the rows and sorts them. diff finds no
difference from scan_serial.py, also for 7 temperatures on 3 ranks and for 2 on 4.
(A full report goes on with the student's own times, request, versions and hardware. The rubric in
course.toml says what to look for.)
"""
