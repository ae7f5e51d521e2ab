# SPDX-License-Identifier: GPL-2.0
#
#   make install        the host's tools, and its module for the kernel in KDIR
#   make install-guest  the guest's libraries, commands and module. Never on a host.
#   make deb            Debian packages of both, in build/deb

VERSION := $(shell sed -n '1s/.*(\(.*\)).*/\1/p' debian/changelog)
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
MODPROBEDIR ?= $(PREFIX)/lib/modprobe.d
TO = $(DESTDIR)$(PREFIX)
HOST_COMMANDS := migd migctl mig-meter mig-license-server mig-dra mig-bridge
HOST_PAGES := $(HOST_COMMANDS:%=$(O)/man/%.8)
GUEST_COMMANDS := mig-run mig-smi
GUEST_PAGES := $(GUEST_COMMANDS:%=$(O)/man/%.1)
GUESTD_PAGE := $(O)/man/mig-guestd.8
GUEST_LIBRARIES := $(filter $(LIBDIR)/guest/%,$(TOOLS)) $(GUEST_CUDART_ARCHIVES)
RELEASE = $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h)

$(HOST_PAGES) $(GUESTD_PAGE): $(O)/man/%.8: Documentation/man/%.rst
$(GUEST_PAGES): $(O)/man/%.1: Documentation/man/%.rst
$(HOST_PAGES) $(GUEST_PAGES) $(GUESTD_PAGE):
	@mkdir -p $(@D)
	rst2man --strict $< $@

# $(call install_libraries,FOLDER,FILES) installs those, and the links, from that folder of LIBDIR.
define install_libraries
for file in $(2:$(O)/%=%); do install -Dm644 $(O)/$$file $(TO)/$$file || exit; done
find $(LIBDIR)/$(1) -type l ! -path '*/linked/*' -printf '%l $(TO)/lib/mig-mdev/$(1)/%P\n' | \
	xargs -rn2 ln -sf
endef

install: install-tools $(if $(KDIR),install-host-module)
install-guest: install-library $(if $(KDIR),install-guest-module)

install-tools: tools $(HOST_PAGES)
	install -D -t $(TO)/bin $(addprefix $(O)/bin/,$(HOST_COMMANDS) mig-sim)
	install -D -t $(TO)/lib/mig-mdev $(LIBDIR)/mig-worker
	$(call install_libraries,sim,$(filter $(LIBDIR)/sim/%,$(TOOLS)))
	install -Dm644 -t $(TO)/share/man/man8 $(HOST_PAGES)
	install -Dm644 -t $(TO)/share/mig-mdev Documentation/netlink/specs/mig_mdev.yaml
	install -Dm644 -t $(TO)/share/mig-mdev/monitoring packaging/monitoring/*
	install -Dm644 -t $(TO)/share/mig-dra packaging/kubernetes/*.yaml
	install -Dm644 -t $(TO)/include/linux include/uapi/linux/*.h
	install -Dm644 -t $(DESTDIR)$(UDEVDIR) packaging/*.rules
	install -Dm644 -t $(DESTDIR)$(MODPROBEDIR) packaging/mig-mdev.conf
	install -Dm644 -t $(DESTDIR)$(UNITDIR) packaging/*.service
	sed -i 's|/usr/bin/mig|$(PREFIX)/bin/mig|' \
		$(addprefix $(DESTDIR)$(UNITDIR)/,$(notdir $(wildcard packaging/*.service)))

# For a guest whose slice comes through mig-bridge.
install-library: install-guestd
install-guestd: $(O)/bin/mig-guestd $(GUESTD_PAGE)
	install -D -t $(TO)/bin $<
	install -Dm644 -t $(TO)/share/man/man8 $(GUESTD_PAGE)
	install -Dm644 -t $(DESTDIR)$(UDEVDIR) packaging/guest/*.rules
	install -Dm644 -t $(DESTDIR)$(UNITDIR) packaging/guest/*.service
	sed -i 's|/usr/bin/mig|$(PREFIX)/bin/mig|' $(DESTDIR)$(UNITDIR)/mig-guestd@.service

# The loader's list names them last, so without mig-run NVIDIA's win wherever there are any.
# The CDI spec is a link, since dpkg would leave a file in /etc behind when the package is removed.
install-library: $(GUEST_LIBRARIES) $(GUEST_LINKS) $(GUEST_COMMANDS:%=$(O)/bin/%) $(GUEST_PAGES)
	$(call install_libraries,guest,$(GUEST_LIBRARIES))
	install -D -t $(TO)/bin $(GUEST_COMMANDS:%=$(O)/bin/%)
	install -Dm644 -t $(TO)/share/man/man1 $(GUEST_PAGES)
	install -d $(DESTDIR)/etc/{cdi,ld.so.conf.d}
	sed 's|@PREFIX@|$(PREFIX)|g' packaging/mig-guest.cdi.json >$(TO)/lib/mig-mdev/guest/cdi.json
	ln -sf $(PREFIX)/lib/mig-mdev/guest/cdi.json $(DESTDIR)/etc/cdi/mig-guest.json
	echo $(PREFIX)/lib/mig-mdev/guest >$(DESTDIR)/etc/ld.so.conf.d/zz-mig-guest.conf
	$(if $(DESTDIR),,ldconfig)

host_driver := drivers/vfio/mig
host_module := mig_mdev
guest_driver := drivers/misc/mig_guest
guest_module := mig_guest

install-host-module install-guest-module: install-%-module: modules
	install -Dm644 -t $(DESTDIR)/lib/modules/$(RELEASE)/updates $($*_driver)/$($*_module).ko
	$(if $(DESTDIR),,depmod $(RELEASE))

# The source, for DKMS to build for each kernel.
install-host-dkms install-guest-dkms: dkms_dir = $(DESTDIR)/usr/src/$(subst _,-,$($*_module))-$(VERSION)
install-host-dkms install-guest-dkms: install-%-dkms:
	for file in Kbuild include/uapi/linux/*.h $($*_driver)/{Kbuild,*.[ch]}; do \
		[[ $$file == *.mod.c || $$file == *_test.c ]] || \
			install -Dm644 $$file $(dkms_dir)/$$file || exit; \
	done
	sed 's/#MODULE_VERSION#/$(VERSION)/' packaging/$*.dkms >$(dkms_dir)/dkms.conf

deb:
	rm -rf $(O)/deb
	mkdir -p $(O)/deb/source
	tar -c --exclude=./$(O) --exclude-vcs . | tar -xC $(O)/deb/source
	cd $(O)/deb/source && env -u MAKEFLAGS dpkg-buildpackage -b -uc -us
	rm -rf $(O)/deb/source

.PHONY: install install-guest install-guestd install-tools install-library deb
