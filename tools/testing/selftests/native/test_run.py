# SPDX-License-Identifier: GPL-2.0
"""mig-run, on libraries that say whose they are, in an installation of the test's own."""

import os
import re
import shutil
import signal
import sys
import tempfile
import unittest
from pathlib import Path

from common import BUILD, LIBDIR, TOP, run
from programs import NVIDIA

OURS = ("libcuda.so.1", "libnvidia-ml.so.1", "libcudart.so.12", "libcudart.so.13",
        "libcublas.so.12", "libcublasLt.so.13")  # fmt: skip
# Prints whose library each argument gives.
OPENER = """
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int argc, char **argv) {
        while (*++argv) {
            void *library = dlopen(*argv, RTLD_NOW);
            puts(library ? ((char *(*)(void))dlsym(library, "whose"))() : "none");
        }
    }"""
LINKED = "int puts(const char *); char *whose(void); int main(void) { puts(whose()); }"


def build(path, source, *options, cc="gcc"):
    path.parent.mkdir(parents=True, exist_ok=True)
    run(cc, "-fPIC", "-x", "c", "-", "-x", "none", "-o", path, *options, input=source)
    return path


def library(path, whose, soname):
    """Its symbols are versioned by its SONAME, as NVIDIA's are."""
    source = f'char *whose(void) {{ return "{whose}"; }}'
    return build(path, source, "-shared", "-nostdlib", f"-Wl,--default-symver,-soname,{soname}")


class Case(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="mig run ")))
        cls.top.chmod(0o755)
        cls.guest, cls.mig_run = cls.top / "lib/mig-mdev/guest", cls.top / "bin/mig-run"
        cls.audit = cls.guest / "mig-audit.so"
        run("install", "-D", BUILD / "bin/mig-run", cls.mig_run)
        run("install", "-D", LIBDIR / "guest/mig-audit.so", cls.audit)

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(dir=self.top))
        self.dir.chmod(0o755)

    def under(self, *argv, env=None, **options):
        return run(self.mig_run, *argv, env={"PATH": os.defpath} | (env or {}), **options)

    def quietly(self, *argv, **options):
        done = self.under(*argv, **options)
        self.assertEqual(done.stderr, "")
        return done.stdout.splitlines()

    def environment(self, *argv, **options):
        return dict(line.split("=", 1) for line in self.quietly(*argv, "env", **options))


class Loading(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for name in OURS:
            library(cls.guest / name, name, name)
        cls.opener = build(cls.top / "opener", OPENER)
        cls.theirs = library(cls.top / "theirs", "theirs", "libcudart.so.13")

    def copy(self, name):
        return shutil.copy(self.theirs, self.dir / name)

    def test_rpath_and_runpath(self):
        for tags in "--disable-new-dtags", "--enable-new-dtags":
            options = self.copy("libcudart.so.13"), f"-Wl,{tags},-rpath,$ORIGIN"
            program = build(self.dir / "program", LINKED, *options)
            self.assertEqual(run(program).stdout, "theirs\n")
            self.assertEqual(self.quietly(program), ["libcudart.so.13"])

    def test_a_name_that_is_nowhere_else(self):
        found = self.quietly("env", "-u", "LD_LIBRARY_PATH", self.opener, *OURS)
        self.assertEqual(found, list(OURS))

    def test_by_stem_and_major(self):
        names = {
            "libcudart.so.12": "libcudart.so.12",
            "libcudart.so.12.9.79": "libcudart.so.12",
            "libcudart.3eda8113.so.13": "libcudart.so.13",
            "libcudart-1a2b3c.so.12": "libcudart.so.12",
            "libcudart-9335f6a2-0c1d2e3f.so.13.0.96": "libcudart.so.13",
            "libcublas-41118559.so.12": "libcublas.so.12",
            "libcublasLt.so.13": "libcublasLt.so.13",
            "libcuda.so": "libcuda.so.1",
            "libcuda.so.550.163.01": "libcuda.so.1",
            "libnvidia-ml.so": "libnvidia-ml.so.1",
        }
        found = self.quietly(self.opener, *map(self.copy, names))
        self.assertEqual(dict(zip(names, found, strict=True)), names)

    def test_what_we_do_not_have_is_left_alone(self):
        names = """libcudart.so.11.0 libcudart.so.1 libcudart.so.120 libcudart.so.14 libcudart.so
            libcublas.so.13 libcublasLt.so.12 libcudadebugger.so.1 libcublasmp.so.12 libcudnn.so.8
            libcudart_extra.so.12 libcuda-helpers.so.1 libcuda.so.bak libcuda.sox mylibcuda.so.1
            libcuda libcuda.so.1/libother.so""".split()
        (self.dir / "libcuda.so.1").mkdir()
        found = self.quietly(self.opener, *map(self.copy, names))
        self.assertEqual(dict(zip(names, found, strict=True)), dict.fromkeys(names, "theirs"))

    def test_a_link_with_no_major_has_that_of_its_target(self):
        links = [self.dir / name / "libcudart.so" for name in ("12", "13", "11", "chain", "loop")]
        targets = "12.9.79", "13", "11.0"
        targets = [self.copy(f"libcudart.so.{version}") for version in targets]
        for link, target in zip(links, [*targets, "../12/libcudart.so", links[4]], strict=True):
            link.parent.mkdir()
            link.symlink_to(target)
        expected = ["libcudart.so.12", "libcudart.so.13", "theirs", "libcudart.so.12", "none"]
        self.assertEqual(self.quietly(self.opener, *links), expected)

    def user_of(self, name, needed):
        """A library that needs a version from the Runtime, by that name, as a wheel's does."""
        source = "char *whose(void); char *(*const used)(void) = whose;"
        path = build(self.dir / name, source, "-shared", self.theirs, "-Wl,-rpath,$ORIGIN")
        run("patchelf", "--replace-needed", "libcudart.so.13", needed, path)
        return path

    def runtimes_of(self, *users):
        script = """if True:
            import ctypes, sys
            users = [ctypes.c_void_p.in_dll(ctypes.CDLL(path), "used") for path in sys.argv[1:]]
            for address in {user.value for user in users}:
                print(ctypes.CFUNCTYPE(ctypes.c_char_p)(address)().decode())"""
        return sorted(self.quietly(sys.executable, "-Sc", script, *users))

    def test_wheels_with_their_own_copies_share_one_runtime(self):
        names = "libcudart.so.13", "libcudart.3eda8113.so.13", "libcudart-1a2b3c4d.so.13"
        users = [self.user_of(f"user-{name}", self.copy(name).name) for name in names]
        for order in users, users[::-1]:
            self.assertEqual(self.runtimes_of(*order), ["libcudart.so.13"])

    def test_a_library_that_was_linked_by_path(self):
        """Once ours is loaded, giving it for that path would make the loader abort."""
        by_path = self.user_of("by-path.so", self.copy("libcudart.so.13"))
        by_name = self.user_of("by-name.so", "libcudart.so.13")
        self.assertEqual(self.runtimes_of(by_path, by_name), ["libcudart.so.13"])
        self.assertEqual(self.runtimes_of(by_name, by_path), ["libcudart.so.13", "theirs"])

    def test_paths_of_any_length(self):
        long = [f"{'/x' * 3000}/libcudart.so", f"/libcudart.so.{'1' * 6000}", "/"]
        self.assertEqual(self.quietly(self.opener, *long), ["none"] * 3)

    def test_a_users_audit_library_still_works(self):
        source = """
            #include <string.h>
            #include <unistd.h>
            unsigned la_version(unsigned version) { return 1; }
            char *la_objsearch(char *name, void *cookie, unsigned flag) {
                if (strstr(name, "libcudart"))
                    write(1, name, strlen(name)), write(1, "\\n", 1);
                return name;
            }"""
        users = build(self.dir / "users.so", source, "-shared")
        expected = [f"{self.guest}/libcudart.so.13", "libcudart.so.13"]
        path = self.copy("libcudart.so.13")
        self.assertEqual(self.quietly(self.opener, path, env={"LD_AUDIT": users}), expected)
        later = f"LD_AUDIT={users}:{self.audit}"
        self.assertEqual(self.quietly("env", later, self.opener, path)[1], "libcudart.so.13")

    def test_the_printed_variables_are_enough(self):
        found = run("env", "-i", *self.quietly("--env"), self.opener, self.copy("libcudart.so.13"))
        self.assertEqual(found.stdout, "libcudart.so.13\n")
        self.assertEqual(self.quietly("--libdir"), [str(self.guest)])


class Bystanders(Case):
    """Every program of a guest may get the audit library."""

    def test_it_has_no_libc_no_tls_and_no_hook_on_symbols(self):
        self.assertEqual(
            run("nm", "-Dj", self.audit).stdout.split(), ["la_objsearch", "la_version"]
        )
        self.assertNotRegex(run("readelf", "-dlW", self.audit).stdout, "NEEDED|TLS")

    def test_a_library_with_as_much_static_tls_as_jemalloc(self):
        source = 'static __thread char text[3000] = "ok"; char *whose(void) { return text; }'
        needed = build(self.dir / "libtls.so", source, "-shared", "-ftls-model=initial-exec")
        self.assertEqual(self.quietly(build(self.dir / "program", LINKED, needed)), ["ok"])

    def test_a_thread_with_the_smallest_stack(self):
        source = """
            #include <pthread.h>
            void *start(void *unused) { return unused; }
            int main(void) {
                pthread_attr_t how;
                pthread_t thread;
                return pthread_attr_init(&how) || pthread_attr_setstacksize(&how, 16384) ||
                       pthread_create(&thread, &how, start, 0) || pthread_join(thread, 0);
            }"""
        self.assertEqual(self.quietly(build(self.dir / "program", source)), [])

    def test_musl_and_static_programs(self):
        for options in [], ["-static"]:
            source = "int main(void) { return 7; }"
            program = build(self.dir / "program", source, *options, cc="musl-gcc")
            self.assertEqual(self.quietly(program, status=7), [])

    def test_a_32_bit_program_runs_after_its_loaders_warning(self):
        source = "void exit(int); void _start(void) { exit(7); }"
        options = "-m32", "-nostdlib", "/lib32/libc.so.6"
        done = self.under(build(self.dir / "program", source, *options), status=7)
        self.assertRegex(done.stderr, r"\A.*wrong ELF class.*ignored.\n\Z")

    @unittest.skipUnless(os.getuid() == 0, "giving a file to another user needs root")
    def test_a_setuid_program_runs_without_it(self):
        program = shutil.copy("/usr/bin/cat", self.dir)
        self.assertIn("mig-audit", self.under(program, "/proc/self/maps").stdout)
        os.chown(program, 65534, -1)
        os.chmod(program, 0o4755)
        if "Uid:\t0\t65534" not in run(program, "/proc/self/status").stdout:
            self.skipTest("setuid has no effect here")
        self.assertNotIn("mig-audit", "".join(self.quietly(program, "/proc/self/maps")))


class Command(Case):
    def test_the_variables(self):
        self.assertEqual(self.environment(), {
            "PATH": os.defpath,
            "LD_AUDIT": str(self.audit),
            "LD_LIBRARY_PATH": str(self.guest),
            "TRITON_LIBCUDA_PATH": str(self.guest),
            "GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=4096",
            "TORCH_CUDNN_SDPA_DEPRIORITIZED": "1",
            "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1",
        })  # fmt: skip

    def test_a_users_settings_stand(self):
        mine = {
            "TORCH_CUDNN_SDPA_DEPRIORITIZED": "0",
            "TRITON_LIBCUDA_PATH": "/mine",
            "GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=8192",
        }
        self.assertLess(mine.items(), self.environment(env=mine).items())
        lists = {"GLIBC_TUNABLES": "glibc.malloc.arena_max=2", "LD_LIBRARY_PATH": "/mine"}
        found = self.environment(env=lists)
        self.assertRegex(found["GLIBC_TUNABLES"], "^glibc.malloc.arena_max=2:glibc.rtld")
        self.assertEqual(found["LD_LIBRARY_PATH"], f"/mine:{self.guest}")

    def test_an_empty_list_gains_no_empty_entry(self):
        """In LD_LIBRARY_PATH that would be the current folder."""
        empty = dict.fromkeys(("LD_AUDIT", "LD_LIBRARY_PATH", "GLIBC_TUNABLES"), "")
        self.assertEqual(self.environment(env=empty), self.environment())

    def test_nesting_changes_nothing(self):
        self.assertEqual(self.environment(self.mig_run, self.mig_run), self.environment())

    def test_the_nearest_installation_wins(self):
        found = self.environment(BUILD / "bin/mig-run")["LD_AUDIT"]
        self.assertEqual(found, f"{LIBDIR}/guest/mig-audit.so")

    def test_through_a_link(self):
        (self.dir / "link").symlink_to(self.mig_run)
        self.assertEqual(run(self.dir / "link", "--libdir").stdout, f"{self.guest}\n")

    def test_the_command_keeps_its_arguments_and_its_status(self):
        words = ["--help", "--", "a b", ""]
        self.assertEqual(self.quietly("--", "printf", "%s\\n", *words), words)
        self.assertEqual(self.quietly("printf", "%s\\n", *words), words)
        self.under("sh", "-c", "exit 42", status=42)
        self.under("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)

    def test_a_command_that_cannot_run(self):
        (self.dir / "plain").touch()
        for command, status in ("absent", 127), ("", 127), ("./plain", 126), ("/", 126):
            said = self.under(command, status=status, cwd=self.dir).stderr
            self.assertRegex(said, rf"\Amig-run: {command}: \w.*\n\Z")

    def test_usage(self):
        options = set(re.findall(r"--\w+", self.under("--help").stdout))
        page = (TOP / "Documentation/man/mig-run.rst").read_text()
        self.assertEqual(options | {"--help"}, set(re.findall(r"^``(--\w+)", page, re.M)))
        for line in ("", "--", "--bad true", "--env true", "--enable --disable", "--root / true",
                     "--root", "--root= --enable"):  # fmt: skip
            self.assertIn("mig-run --help", self.under(*line.split(), status=2).stderr, line)

    def test_a_broken_installation(self):
        copy = self.dir / "a:b/bin/mig-run"
        run("install", "-D", self.mig_run, copy)
        self.assertRegex(run(copy, "true", status=125).stderr, "reinstall.*/mig-audit.so")
        (self.dir / "a:b/lib").symlink_to(self.top / "lib")
        self.assertIn("a path with no ':'", run(copy, "true", status=125).stderr)


class Image(Case):
    """The system suite tries these files with systemd, ssh and cron."""

    def setUp(self):
        super().setUp()
        self.etc = self.dir / "etc"
        self.etc.mkdir()
        self.pam = self.etc / "environment"

    def change(self, option, **options):
        return self.under(option, "--root", self.dir, **options).stderr

    def files(self):
        return {path: path.read_text() for path in self.etc.rglob("*") if path.is_file()}

    def after_reading(self, path, **env):
        return run("sh", "-auc", '. "$0"; . "$0"; env', path, env=env).stdout.splitlines()

    def test_each_file_sets_every_variable(self):
        self.change("--enable", umask=0o077)
        wanted = set(self.quietly("--env"))
        for path in self.pam, self.etc / "profile.d/mig-run.sh":
            self.assertLess(wanted, set(self.after_reading(path)))
        unit = (self.etc / "systemd/system.conf.d/mig-run.conf").read_text().splitlines()
        self.assertLess({f'DefaultEnvironment="{line}"' for line in wanted}, set(unit))
        self.assertEqual({path.stat().st_mode & 0o044 for path in self.etc.rglob("*")}, {0o044})

    @unittest.skipUnless(shutil.which("systemd-tmpfiles"), "there is no systemd-tmpfiles")
    def test_a_boot_makes_the_name_that_jax_looks_for(self):
        self.change("--enable")
        name = self.dir / "dev/nvidiactl"
        run("systemd-tmpfiles", "--create", f"--root={self.dir}")
        self.assertEqual(name.readlink(), Path("mig-guest0"))
        name.unlink()
        name.write_text("NVIDIA's own")
        run("systemd-tmpfiles", "--create", f"--root={self.dir}")
        self.assertEqual(name.read_text(), "NVIDIA's own")

    def test_it_can_be_repeated_and_undone(self):
        self.pam.write_text("LANG=C\n")
        self.pam.chmod(0o640)
        self.change("--enable")
        once = self.files()
        self.change("--enable")
        self.assertEqual(self.files(), once)
        self.pam.write_text(f"{once[self.pam]}LATER=1\n")
        for _ in range(2):
            self.change("--disable")
            self.assertEqual(self.files(), {self.pam: "LANG=C\nLATER=1\n"})
        self.assertEqual(self.pam.stat().st_mode & 0o777, 0o640)

    def test_the_administrators_settings_stand(self):
        self.pam.write_text('export LD_AUDIT=""\nGLIBC_TUNABLES="a=1"\nTRITON_LIBCUDA_PATH=/mine')
        self.change("--enable")
        found = self.after_reading(self.pam)
        self.assertIn("GLIBC_TUNABLES=a=1:glibc.rtld.optional_static_tls=4096", found)
        self.assertIn("TRITON_LIBCUDA_PATH=/mine", found)
        self.assertIn(f"LD_AUDIT={self.audit}", found)
        mine = {"LD_AUDIT": "/mine.so", "TORCH_CUDNN_SDPA_DEPRIORITIZED": "0"}
        found = self.after_reading(self.etc / "profile.d/mig-run.sh", **mine)
        self.assertIn(f"LD_AUDIT={self.audit}:/mine.so", found)
        self.assertIn("TORCH_CUDNN_SDPA_DEPRIORITIZED=0", found)

    def test_nothing_outside_the_root_is_changed(self):
        outside = self.top / "outside"
        outside.write_text("LANG=C\n")
        self.pam.symlink_to(outside)
        self.assertIn("leads out of", self.change("--enable", status=125))
        self.assertEqual(outside.read_text(), "LANG=C\n")

    def test_a_link_stays_a_link(self):
        (self.etc / "real").touch()
        self.pam.symlink_to("real")
        self.change("--enable")
        self.assertIn("LD_AUDIT", (self.etc / "real").read_text())

    def test_what_it_refuses(self):
        self.change("--enable")
        broken = "".join(self.pam.read_text().splitlines(True)[:-1]) + "MINE=1\n"
        self.pam.write_text(broken)
        self.assertIn("by hand", self.change("--disable", status=125))
        self.assertEqual(self.pam.read_text(), broken)
        shutil.rmtree(self.etc)
        self.assertIn("not the top of a system", self.change("--enable", status=125))


class RealLibraries(unittest.TestCase):
    def test_a_program_links_without_a_toolkit(self):
        top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        source = """
            int cudaRuntimeGetVersion(), cublasGetProperty(), cublasLtGetVersion();
            int main(void) {
                int runtime, blas;
                cudaRuntimeGetVersion(&runtime), cublasGetProperty(0, &blas);
                return runtime / 1000 + blas + cublasLtGetVersion() / 10000;
            }"""
        guest = LIBDIR / "guest"
        for major in 12, 13:
            options = f"-L{guest}/cuda-{major}", f"-Wl,-rpath-link,{guest}", "-lcudart", "-lcublas"
            program = build(top / "program", source, *options, "-lcublasLt")
            run(BUILD / "bin/mig-run", program, status=3 * major)

    def test_nvidias_own_files_give_way_to_ours(self):
        paths = [*NVIDIA.glob("*/lib/libcudart.so.*"), *NVIDIA.glob("*/lib/libcublas*.so.*")]
        self.assertEqual(len(paths), 6)
        script = """if True:
            import ctypes, sys
            for path in sys.argv[1:]:
                ctypes.CDLL(path)
            print(*open("/proc/self/maps"))"""
        maps = run(BUILD / "bin/mig-run", sys.executable, "-Sc", script, *paths).stdout
        self.assertNotIn(str(NVIDIA), maps)
        for path in paths:
            self.assertIn(str((LIBDIR / "guest" / path.name).resolve()), maps)
