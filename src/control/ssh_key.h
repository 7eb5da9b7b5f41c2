/* A key pair, as the files of OpenSSH have it. */
#pragma once

struct ssh_key {
    char *private_pem, *public_line;
};
