// SPDX-License-Identifier: GPL-2.0
/* Starts another kernel, at once or when this one crashes. */
#include <fcntl.h>
#include <linux/kexec.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util.h"

int main(int argc, char **argv)
{
	bool crash = argc == 5 && !strcmp(argv[1], "crash");
	bool now = argc == 5 && !strcmp(argv[1], "now");

	if (!crash && !now)
		die("usage: kexec now|crash KERNEL INITRAMFS COMMAND-LINE");
	if (syscall(SYS_kexec_file_load, open(argv[2], O_RDONLY), open(argv[3], O_RDONLY),
		    strlen(argv[4]) + 1, argv[4], crash ? KEXEC_FILE_ON_CRASH : 0))
		die("cannot load %s and %s: %m", argv[2], argv[3]);
	if (now && reboot(RB_KEXEC))
		die("cannot start %s: %m", argv[2]);
	return EXIT_SUCCESS;
}
