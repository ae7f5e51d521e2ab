// SPDX-License-Identifier: MIT
/*
 * The LD_AUDIT library. Whenever the loader is about to open one of NVIDIA's libraries that we
 * have, it opens ours. See rtld-audit(7).
 *
 * Every process of a guest may load this. So it has no C library, which the loader would load a
 * second time for it, and no hook on symbols, which would slow calls between libraries.
 */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "audit.h"
#include "lib/util.h"

#define MIN_HASH_DIGITS	6
#define MAX_LINKS	8

static const struct library {
	const char *stem;
	/* The driver's files carry its release, such as 550.163.01, in place of their major. */
	const char *only_major;
} libraries[] = {
	{ "libcuda", "1" },
	{ "libnvidia-ml", "1" },
	{ "libcudart", NULL },
	{ "libcublas", NULL },
	{ "libcublasLt", NULL },
	{ "libcudnn", NULL },
	{ "libcufft", NULL },
	{ "libcusolver", NULL },
	{ "libcurand", NULL },
	{ "libnccl", NULL },
};

/* Our folder and a slash, then the name last handed out. The loader's lock guards it. */
static char ours[PATH_MAX];
static char *our_name;

/* A system call on a path, relative to the current folder. Returns -errno if it fails. */
static long call_at(long number, const char *path, long third, long fourth)
{
#if defined(__x86_64__)
	register long r10 __asm__("r10") = fourth;

	__asm__ volatile("syscall" : "+a"(number)
			 : "D"((long)AT_FDCWD), "S"(path), "d"(third), "r"(r10)
			 : "rcx", "r11", "memory");
	return number;
#else
	register long x0 __asm__("x0") = AT_FDCWD, x1 __asm__("x1") = (long)path;
	register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
	register long x8 __asm__("x8") = number;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
	return x0;
#endif
}

/* What follows @prefix in @text, or NULL if it does not start so. */
static const char *after(const char *text, const char *prefix)
{
	while (*prefix) {
		if (*text++ != *prefix++)
			return NULL;
	}
	return text;
}

static bool same(const char *a, const char *b)
{
	const char *rest = after(a, b);

	return rest && !*rest;
}

/* What follows the last slash, or all of @path. */
static const char *base_name(const char *path)
{
	const char *base = path;

	while (*path) {
		if (*path++ == '/')
			base = path;
	}
	return base;
}

/* Copies @text up to @stop or its end. Returns the end of the copy, or NULL if it does not fit. */
static char *append(char *to, const char *end, const char *text, char stop)
{
	for (; to && to < end; to++, text++) {
		*to = *text;
		if (!*text || *text == stop) {
			*to = '\0';
			return to;
		}
	}
	return NULL;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* A wheel's private copy has a hash after its stem, or one for each time that it was repacked. */
static const char *skip_hashes(const char *text)
{
	while (*text == '-' || *text == '.') {
		const char *end = text + 1;

		while (is_digit(*end) || (*end >= 'a' && *end <= 'f'))
			end++;
		if (end - text <= MIN_HASH_DIGITS)
			break;
		text = end;
	}
	return text;
}

/* Which library the file @name is. @version gets what follows ".so.", or an empty string. */
static const struct library *identify(const char *name, const char **version)
{
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
		const char *rest = after(name, libraries[i].stem);

		rest = rest ? after(skip_hashes(rest), ".so") : NULL;
		if (!rest || (*rest && (*rest != '.' || !is_digit(rest[1]))))
			continue;
		*version = *rest ? rest + 1 : rest;
		return &libraries[i];
	}
	return NULL;
}

/* A name such as libcudart.so is a link, and the major is in the name of what it leads to. */
static const char *linked_version(const struct library *library, const char *link)
{
	static char path[PATH_MAX], target[PATH_MAX];
	const char *version = "", *end = path + sizeof(path);

	if (!append(path, end, link, 0))
		return "";
	for (int i = 0; i < MAX_LINKS && !*version; i++) {
		long length = call_at(SYS_readlinkat, path, (long)target, sizeof(target) - 1);

		if (length < 0)
			return "";
		target[length] = '\0';
		if (!append(*target == '/' ? path : (char *)base_name(path), end, target, 0) ||
		    identify(base_name(path), &version) != library)
			return "";
	}
	return version;
}

/* Puts the name of our library for @path in ours, and returns whether we have it. */
static bool have(const struct library *library, const char *version, const char *path)
{
	const char *end = ours + sizeof(ours);
	char *to;

	version = library->only_major ?: (*version ? version : linked_version(library, path));
	to = append(our_name, end, library->stem, 0);
	to = append(to, end, ".so.", 0);
	to = append(to, end, version, '.');
	return to && *version && !call_at(SYS_faccessat, ours, F_OK, 0);
}

/* Whether @user was linked with a path to the file @name, and not with its bare name. */
static bool is_linked_by_path(const struct link_map *user, const char *name)
{
	uintptr_t strings = 0;

	for (const Elf64_Dyn *entry = user->l_ld; entry && entry->d_tag; entry++) {
		if (entry->d_tag == DT_STRTAB)
			strings = entry->d_un.d_ptr;
	}
	/* The loader has relocated that address, unless the section is read-only. */
	if (strings < user->l_addr)
		strings += user->l_addr;
	for (const Elf64_Dyn *entry = user->l_ld; entry && entry->d_tag; entry++) {
		const char *needed = (char *)strings + entry->d_un.d_val;

		if (entry->d_tag == DT_NEEDED && base_name(needed) != needed &&
		    same(base_name(needed), name))
			return true;
	}
	return false;
}

/* The loader does not tell a library where it is, but the variable that named it does. */
__attribute__((constructor)) static void find_folder(int argc, char **argv, char **envp)
{
	const char *list = NULL;

	while (*envp && !list)
		list = after(*envp++, "LD_AUDIT=");
	while (list) {
		char *end = append(ours, ours + sizeof(ours), list, ':');

		if (end && same(base_name(ours), &AUDIT_NAME[1])) {
			our_name = (char *)base_name(ours);
			return;
		}
		list = end ? after(list + (end - ours), ":") : NULL;
	}
}

unsigned int la_version(unsigned int version)
{
	/* Versions differ only in hooks that we do not have. */
	return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/*
 * A bare name is left for the search, which comes back here with each folder that it tries. The
 * loader then files our library under the name that was asked for. If it did not, it would abort
 * when it looked that name up to check the versions of symbols.
 */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int flag)
{
	static bool handed_out[ARRAY_SIZE(libraries)];
	const char *base = base_name(name), *version;
	const struct library *library = our_name && base != name ? identify(base, &version) : NULL;

	if (!library || !have(library, version, name))
		return (char *)name;
	/* It would abort for this too: it gives no further path to a library that it has loaded. */
	if (flag == LA_SER_ORIG && !library->only_major && handed_out[library - libraries] &&
	    is_linked_by_path((struct link_map *)*cookie, base))
		return (char *)name;
	handed_out[library - libraries] = true;
	return ours;
}
