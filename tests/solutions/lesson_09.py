# exercise 09.1
def which(name, path, files):
    for folder in path.split(":"):
        if f"{folder}/{name}" in files:
            return f"{folder}/{name}"
    return "command not found"


# exercise 09.2
conda_script = r"""
#!/bin/bash
#SBATCH --time=00:30:00
#SBATCH --mem=4G
module load miniforge/24.7
eval "$(conda shell.bash hook)"
conda activate vision
python train.py
"""

# exercise 09.3
openmp_script = r"""
#!/bin/bash
#SBATCH --cpus-per-task=4
#SBATCH --mem=200M
#SBATCH --time=00:10:00
module load gcc/13.2.0
export OMP_NUM_THREADS="$SLURM_CPUS_PER_TASK"
./pi_openmp 1000000000 1
"""

# exercise 09.4
modulefile = r"""
#%Module
set here [file dirname $ModulesCurrentModulefile]
set root [file normalize $here/../../my-env]
prepend-path PATH $root/bin
setenv VIRTUAL_ENV $root
"""

# exercise 09.5
cures = {
    "X11 forwarding not available": "ask the administrator",
    "No module named 'dartboard'": "activate",
    "libcudnn.so.9: cannot open shared object file": "module load",
    "No DISPLAY variable set": "ssh -X",
    "Unable to locate a modulefile for 'pi/1.0'": "module use",
}

# exercise 09.6
worked_yesterday = """
Yesterday's job inherited the variables of the shell in which gcc was loaded. Today's login is a new
shell with no module. The script should load gcc itself, with the exact version used for the build.
"""


# exercise 09.7
lab_script = r"""
#!/bin/bash
#SBATCH --cpus-per-task=1
#SBATCH --mem=200M
#SBATCH --time=3
source lab-env/bin/activate
python my_dartboard.py "$1"
"""
# submit: python -m venv --without-pip lab-env
# submit: python -m pip --python lab-env/bin/python install --no-index dartboard-1.0-*.whl
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab09.sh {{lab.seed}}
