"""PBS Professional and OpenPBS. pbs_scheduler.py joins the other files into a `Scheduler`."""
