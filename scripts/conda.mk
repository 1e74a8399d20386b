# For the goals that test an adapter on conda-forge's packages. Those bring their own MPI and MUMPS, so
# each environment FOLDER gets a Spargo of its own, for the CPU, in FOLDER-spargo.
CONDA = $(BUILD)/conda

# $(call conda_create,FOLDER,PACKAGES)
conda_create = @command -v micromamba >/dev/null || { echo "This goal needs micromamba." >&2; false; } && \
  micromamba create --yes --quiet --override-channels --channel conda-forge --prefix $(abspath $1) $2

conda_run = micromamba run --prefix $(abspath $1)

# conda-forge's mpicc would otherwise call conda-forge's compiler.
conda_make = env MPICH_CC=gcc $(MAKE) BUILD=$1-spargo CC=$(abspath $1)/bin/mpicc \
  CUDA= FC= METIS= MUMPS= MUMPS_MPI="-ldmumps -lzmumps"

# One test at a time, since MPICH's ranks spin while they wait.
conda_test = SPARGO_BUILD=$1-spargo $(conda_run) $$(command -v python3) -m pytest
