"""Installs the Debian packages that are missing."""

import os
import shutil
import subprocess
import sys


def _installed(package):
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True).stdout == "installed"


def install(packages):
    if not shutil.which("apt-get"):
        raise SystemExit("This benchmark needs Debian 12: it installs Debian's packages.")
    missing = [package for package in packages if not _installed(package)]
    if not missing:
        return
    print("Installing", *missing, file=sys.stderr)
    as_root = ["sudo", "-n"] if os.geteuid() else []
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-y"]
    apt += ["-o", "DPkg::Lock::Timeout=600"]
    if shutil.which(apt[0]):
        for step in ["update"], ["install", "--no-install-recommends", *missing]:
            subprocess.run([*apt, *step], stdout=subprocess.DEVNULL)
    if not all(map(_installed, missing)):
        raise SystemExit(f"Still missing. Run: sudo apt-get install {' '.join(missing)}")
