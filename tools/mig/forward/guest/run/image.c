// SPDX-License-Identifier: MIT
/*
 * No one file reaches every process. PAM reads /etc/environment for logins, ssh, su and cron,
 * systemd has its own file for services, and a login shell may start without either.
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image.h"
#include "lib/util.h"
#include "variables.h"

#define FOR_PAM		"/etc/environment"
#define FOR_SYSTEMD	"/etc/systemd/system.conf.d/mig-run.conf"
#define FOR_SHELLS	"/etc/profile.d/mig-run.sh"
#define FOR_JAX		"/etc/tmpfiles.d/mig-run.conf"

#define FIRST_LINE	"# From mig-run --enable. mig-run --disable removes it.\n"
#define LAST_LINE	"# End of mig-run's lines.\n"

/* The whole file, or an empty string if there is none. */
static char *read_whole(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size = 0;

	if (!file && errno == ENOENT)
		return xcalloc(1, 1);
	if (!file || (getdelim(&text, &size, '\0', file) < 0 && !feof(file)))
		err(EXIT_OWN_FAILURE, "%s", path);
	text = ftell(file) ? text : xcalloc(1, 1);
	fclose(file);
	return text;
}

/* A file that exists keeps its mode, its owner and any links to it. */
static void write_whole(const char *path, const char *text)
{
	char *target = realpath(path, NULL) ?: xasprintf("%s", path);
	struct stat old;
	bool existed = !stat(target, &old);
	int ret;

	umask(existed ? ~old.st_mode & 0777 : 022);
	ret = make_dirs(dirname(xasprintf("%s", target))) ?: replace_text(target, text);
	if (!ret && existed &&
	    (chown(target, old.st_uid, old.st_gid) || chmod(target, old.st_mode & 07777)))
		ret = -errno;
	if (ret)
		errx(EXIT_OWN_FAILURE, "%s: %s%s", path, strerror(-ret),
		     ret == -EACCES ? ": run this as root" : "");
	free(target);
}

/* Cuts our lines out of @text, and returns whether there were any. */
static bool cut_ours(char *text, const char *path)
{
	char *first = strstr(text, FIRST_LINE), *last = first ? strstr(first, LAST_LINE) : NULL;

	if (!first)
		return false;
	if (!last)
		errx(EXIT_OWN_FAILURE, "%s: our lines have no end: remove them by hand", path);
	last += strlen(LAST_LINE);
	memmove(first, last, strlen(last) + 1);
	return true;
}

/* The value that PAM would take from @text for @name, or NULL. */
static const char *value_in(const char *text, const char *name)
{
	char *rest = xasprintf("%s", text), *line, *value = NULL;
	size_t length = strlen(name);

	while ((line = strsep(&rest, "\n"))) {
		line += strspn(line, " \t");
		if (!strncmp(line, "export ", strlen("export ")))
			line += strlen("export ");
		if (strncmp(line, name, length) != 0 || line[length] != '=')
			continue;
		value = line + length + 1;
		value += *value == '"' || *value == '\'';
		value[strcspn(value, "\"'#")] = '\0';
	}
	return value;
}

/* Ours come last, so they replace the administrator's lines, whose values they include. */
static char *for_pam(const char *theirs)
{
	bool unfinished = *theirs && theirs[strlen(theirs) - 1] != '\n';
	char *text = xasprintf("%s%s" FIRST_LINE, theirs, unfinished ? "\n" : "");

	for (const struct variable *each = variables(); each->name; each++) {
		const char *users = value_in(theirs, each->name);

		if (!users || each->join)
			text = xasprintf("%s%s=\"%s\"\n", text, each->name,
					 variable_value(each, users));
	}
	return xasprintf("%s" LAST_LINE, text);
}

static char *for_systemd(void)
{
	char *text = FIRST_LINE "[Manager]\n";

	for (const struct variable *each = variables(); each->name; each++)
		text = xasprintf("%sDefaultEnvironment=\"%s=%s\"\n", text, each->name, each->value);
	return text;
}

static char *for_shells(void)
{
	char *text = FIRST_LINE;

	for (const struct variable *each = variables(); each->name; each++) {
		const char *name = each->name, *value = each->value;

		if (each->join)
			text = xasprintf("%1$scase :${%2$s-}: in\n*':%3$s:'*) ;;\n"
					 "*) export %2$s=\"%3$s${%2$s:+:$%2$s}\" ;;\nesac\n",
					 text, name, value);
		else
			text = xasprintf("%1$sexport %2$s=\"${%2$s-%3$s}\"\n", text, name, value);
	}
	return text;
}

/* An absolute link in an image would lead to this system's own files. */
static char *path_in(const char *root, const char *name)
{
	char *top = realpath(xasprintf("%s/", root), NULL), *path = xasprintf("%s%s", root, name);
	char *existing = xasprintf("%s", path), *real;

	if (!top || access(xasprintf("%s/etc/", top), F_OK))
		err(EXIT_OWN_FAILURE, "%s is not the top of a system: %s/etc", root, root);
	while (!(real = realpath(existing, NULL)) && errno == ENOENT)
		existing = dirname(existing);
	if (!real)
		err(EXIT_OWN_FAILURE, "%s", path);
	if (top[1] && strncmp(real, xasprintf("%s/", top), strlen(top) + 1) != 0)
		errx(EXIT_OWN_FAILURE, "%s leads out of %s: run this inside it", path, root);
	return path;
}

void image_enable(const char *root)
{
	char *pam = path_in(root, FOR_PAM), *systemd = path_in(root, FOR_SYSTEMD);
	char *shells = path_in(root, FOR_SHELLS), *jax = path_in(root, FOR_JAX);
	char *theirs = read_whole(pam);

	/* The three files quote in three ways, and PAM's cannot quote everything. */
	for (const char *c = guest_folder(); *c; c++) {
		if (iscntrl((unsigned char)*c) || strchr("\"'`\\#%}", *c))
			errx(EXIT_OWN_FAILURE, "%s: move it to a path with no '%c'", guest_folder(),
			     *c);
	}
	cut_ours(theirs, pam);
	write_whole(pam, for_pam(theirs));
	write_whole(systemd, for_systemd());
	write_whole(shells, for_shells());
	/* JAX loads libcuda only if this name leads to a file, which it never opens. */
	write_whole(jax, FIRST_LINE "L /dev/nvidiactl - - - - mig-guest0\n");
}

static void remove_file(const char *path)
{
	if (unlink(path) && errno != ENOENT)
		err(EXIT_OWN_FAILURE, "%s", path);
}

void image_disable(const char *root)
{
	char *pam = path_in(root, FOR_PAM), *text = read_whole(pam);

	if (cut_ours(text, pam))
		write_whole(pam, text);
	remove_file(path_in(root, FOR_SYSTEMD));
	remove_file(path_in(root, FOR_SHELLS));
	remove_file(path_in(root, FOR_JAX));
}
