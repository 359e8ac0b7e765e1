PROMISES = [
    r"(?s)Host key verification failed.*UNPROTECTED PRIVATE KEY FILE",
    r"(?s)256 (SHA256:\S+).*The mail said: \1",
    r"Server accepts key: dot-ssh/id_ed25519",
    r"With srun: +cpu\d",
    r"I see here\.txt",
]

MISTAKES = [
    ("01.1", 'permissions[4:] == "------"', 'permissions == "-rw-------"', "only the last six"),
    ("01.1", '[4:] == "------"', '[7:] == "---"', "too open"),
    ("01.2", "id_uni", "id_uni.pub", "private key"),
    ("01.2", "User ", "Username ", "called `User`"),
    ("01.2", "Port ", "Port: ", "no colon"),
    ("01.2", "s1234@gate", "gate", "user@host"),
    ("01.2", "IdentityFile", "IdentifyFile", "spelling"),
    ("01.3", "-r ", "", "only with a small `-r`"),
    ("01.3", "uni:", "uni/", "logged in to no other computer"),
    ("01.3", "uni:project/results .", ". uni:project/results", "source comes first"),
    ("01.4", '"-K"', '"VPN"', "ticket"),
]

ALSO_RIGHT = [
    ("01.1", 'permissions[4:] == "------"', 'not set(permissions[-6:]) & set("rwx")'),
    ("01.2", "HostName ", "hostname="),
    ("01.2", "s1234@gate.example.org", "gate\nHost gate\nHostName gate.example.org\nUser s1234"),
    ("01.3", "uni:project/results .", "-p uni:~/project/results/ ./"),
    ("01.3", "uni:", "s1234@uni:"),
    ("01.4", '"VPN"', '"vpn"'),
]
