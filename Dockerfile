# The whole course as one image, for amd64 and arm64. docs/container.md says how to use it.
ARG BASE=docker.io/library/debian:12-slim
FROM ${BASE}

# Binder chooses the user's name.
ARG NB_USER=student
ARG NB_UID=1000

# libnss-unknown gives a name to a user id that /etc/passwd lacks, which Slurm and ssh insist on.
# It comes last, because after it every id looks taken.
# The keys that the packages make are removed: each practice cluster makes its own.
RUN export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get install --yes --no-install-recommends \
        slurmctld slurmd slurmdbd slurm-client slurm-wlm-basic-plugins slurm-wlm-mysql-plugin \
        munge libnss-wrapper mariadb-server-core openssh-server openssh-client \
        environment-modules \
        g++ cmake make bubblewrap python3-venv ca-certificates tini \
        git less nano procps rsync time \
    && useradd --uid "$NB_UID" --home-dir /home/student --shell /bin/bash "$NB_USER" \
    && apt-get install --yes libnss-unknown \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /etc/ssh/ssh_host_* /etc/munge/munge.key

# .dockerignore lets in only what a handout has, so no model answer or student's work is copied.
WORKDIR /opt/labkit
COPY . .
# For lesson 11, give pip's arguments for PyTorch here. It would double the image's size.
ARG TORCH=
# Binder starts `jupyter notebook`, which the course itself does not need.
RUN chmod -R a+rX . \
    && UV_COMPILE_BYTECODE=1 sh lock/install.sh \
    && .venv/bin/pip install --no-cache-dir --constraint lock/requirements.txt 'notebook>=7,<8' \
    && if [ -n "$TORCH" ]; then .venv/bin/pip install --no-cache-dir $TORCH; fi \
    && .venv/bin/python -m compileall -q labkit \
    && echo 'PATH=/opt/labkit/.venv/bin:$HOME/.local/share/labkit/practice/bin:$PATH' \
        > /etc/profile.d/labkit.sh \
    && rm -rf /root/.cache

# Binder wants the lessons in the user's home. Anyone may write there, because the container may be
# given any user id. On a laptop, a folder of the student's own is mounted over this one.
ENV HOME=/home/student LANG=C.UTF-8 SHELL=/bin/bash
ENV PATH=/opt/labkit/.venv/bin:$HOME/.local/share/labkit/practice/bin:$PATH
WORKDIR /home/student/course
RUN labkit init my-lessons \
    && if [ -f /opt/labkit/site.toml ]; then ln -s /opt/labkit/site.toml .; fi \
    && rm -rf "$HOME"/.[a-z]* \
    && chown -R "$NB_UID" "$HOME" \
    && chmod -R a+rwX "$HOME"
USER ${NB_UID}

EXPOSE 8888
ENTRYPOINT ["tini", "--", "sh", "/opt/labkit/hosting/start-container.sh"]
CMD ["labkit", "lab", "--no-browser", "--ip=0.0.0.0"]
