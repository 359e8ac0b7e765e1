# `docker compose up --build`, or the same with podman, opens the course. See docs/container.md.
services:
  course:
    build: .
    # Only for a moment: the container then becomes whoever owns this folder, so the files are yours.
    user: "0"
    security_opt:
      - no-new-privileges:true
    ports:
      - "127.0.0.1:8888:8888"  # only your own computer can connect
    volumes:
      - home:/home/student  # SSH keys, job records and the practice cluster's accounts
      - .:/home/student/course:z  # your lessons are in my-lessons, beside this file
    shm_size: 512m  # MPI's ranks talk through shared memory
    stop_grace_period: 30s

volumes:
  home:
