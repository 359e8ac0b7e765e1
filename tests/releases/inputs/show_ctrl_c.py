"""Press Ctrl-C while `labkit submit --wait` waits, and print its exit status."""

import json
import signal
import subprocess

import labkit

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
command = ["labkit", "submit", "sleeping.sh", "--wait"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as waiting:
    next(line for line in waiting.stdout if line.startswith("Submitted"))
    waiting.send_signal(signal.SIGINT)
    waiting.communicate()
labkit.connect().job().cancel()
print(json.dumps({"status": waiting.returncode}))
