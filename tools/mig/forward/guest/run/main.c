// SPDX-License-Identifier: MIT
/* mig-run: runs a command with our libraries in place of NVIDIA's. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "image.h"
#include "lib/util.h"
#include "variables.h"

#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127

static const char usage[] =
	"usage: mig-run [--] COMMAND [ARGUMENT...]\n"
	"       mig-run --enable|--disable [--root DIR]\n"
	"       mig-run --env|--libdir|--version\n"
	"\n"
	"Runs COMMAND, and all that it starts, with mig-mdev's libcuda, libcudart, libcublas,\n"
	"libcublasLt, libcudnn, libcufft, libcusolver, libcurand, libnccl and libnvidia-ml in\n"
	"place of NVIDIA's.\n"
	"\n"
	"  --enable    do the same for every login and service of this system\n"
	"  --disable   undo that\n"
	"  --root DIR  change the system whose files are in DIR\n"
	"  --env       print the variables that do it, for a container\n"
	"  --libdir    print the folder of the libraries, for a linker\n";

static void set(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		err(EXIT_OWN_FAILURE, "%s", name);
}

static __noreturn void run(char **argv)
{
	for (const struct variable *each = variables(); each->name; each++)
		set(each->name, variable_value(each, getenv(each->name)));
	/* For musl's loader, which has no auditing, and for programs that search by themselves. */
	set("LD_LIBRARY_PATH", list_with(guest_folder(), getenv("LD_LIBRARY_PATH")));
	execvp(argv[0], argv);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s", argv[0]);
}

static __noreturn void misused(const char *why)
{
	errx(EXIT_USAGE, "%s: see mig-run --help", why);
}

static void change_system(bool enable, const char *root)
{
	if (enable)
		image_enable(root ?: "");
	else
		image_disable(root ?: "");
	if (!root && !access("/run/systemd/system", F_OK))
		puts("New logins have the change. A service has it once restarted, after "
		     "systemctl daemon-reexec.");
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "enable", no_argument, NULL, 'e' },
		{ "disable", no_argument, NULL, 'd' },
		{ "root", required_argument, NULL, 'r' },
		{ "env", no_argument, NULL, 'v' },
		{ "libdir", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	const char *root = NULL;
	int option, action = 0;

	while ((option = getopt_long(argc, argv, "+h", options, NULL)) != -1) {
		if (option == '?')
			misused("a command that starts with a dash needs -- before it");
		if (option == 'r')
			root = optarg;
		else if (action && action != option)
			misused("those options exclude each other");
		else
			action = option;
	}
	if (root && (!*root || (action != 'e' && action != 'd')))
		misused("--root takes a folder, and goes with --enable or --disable");
	if (action && action != 'h' && optind < argc)
		misused("that option takes no command");

	switch (action) {
	case 'e':
	case 'd':
		change_system(action == 'e', root);
		break;
	case 'v':
		for (const struct variable *each = variables(); each->name; each++)
			printf("%s=%s\n", each->name, each->value);
		break;
	case 'l':
		puts(guest_folder());
		break;
	case 'V':
		exit_with_version("mig-run");
	case 'h':
		fputs(usage, stdout);
		break;
	default:
		if (optind == argc)
			misused("there is no command to run");
		run(argv + optind);
	}
	if (fflush(stdout))
		err(EXIT_OWN_FAILURE, "standard output");
	return 0;
}
