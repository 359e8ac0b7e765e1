# exercise 01.1
def ssh_accepts(permissions):
    return permissions[4:] == "------"


# exercise 01.2
host_block = r"""
Host uni
    HostName login.example.org
    User s1234
    Port 2222
    IdentityFile ~/.ssh/id_uni
    ProxyJump s1234@gate.example.org
"""

# exercise 01.3
copy_command = r"""
scp -r uni:project/results .
"""

# exercise 01.4
what_i_need = {
    "works on campus, times out at home": "VPN",
    "a plot window must open on my screen": "-X",
    "logged in, but my Kerberos storage is closed": "-K",
    "only gate.example.org can see the login node": "-J",
}

# exercise 01.5
missing_file = """
The job runs on a compute node, which cannot see the laptop's disk. The file must first be
copied with scp to a folder that the nodes share, such as the home folder, and not to /tmp.
"""
