"""A certificate authority that lives for one test."""

import itertools

import trustme


class Authority:
    def __init__(self, folder):
        self._folder = folder
        self._numbers = itertools.count()
        self._ca = trustme.CA()
        self.file = self._write(self._ca.cert_pem)

    def issue(self, *names, **validity):
        """One file with a key and its certificate."""
        return self._write(self._ca.issue_cert(*names, **validity).private_key_and_cert_chain_pem)

    def issue_apart(self, *names):
        """A certificate's file, and its key's."""
        leaf = self._ca.issue_cert(*names)
        return self._write(leaf.cert_chain_pems[0]), self._write(leaf.private_key_pem)

    def issue_through_intermediate(self, *names):
        return self._write(self._ca.create_child_ca().issue_cert(*names).private_key_and_cert_chain_pem)

    def issue_self_signed(self):
        """The authority's own certificate. Like one from `openssl req -x509`, it says that it is a CA."""
        return self._write(trustme.Blob(self._ca.private_key_pem.bytes() + self._ca.cert_pem.bytes()))

    def _write(self, pem):
        path = self._folder / f"{next(self._numbers)}.pem"
        pem.write_to_path(path)
        return path
