# Packs programs that are already built. `tools/dev release` defines the macros that begin with
# "hotline_".

# RHEL 7's rpm can read this payload. The files are final, so none of rpmbuild's tools touch them.
%global _binary_payload w9.gzdio
%global _build_id_links none
%global __os_install_post %{nil}
%global debug_package %{nil}

Name: hotline
Version: %{hotline_version}
Release: %{hotline_revision}
Summary: Sampling profiler for Numba, Cython, Julia, C, C++ and Fortran
# rpmbuild demands this field.
License: NOASSERTION
AutoReqProv: no

%description
Hotline shows which of your own lines lead to hot library code. It looks from
outside, never stops the program, and needs no rebuild or restart.

The package starts hotlined, which profiles the busy processes of all ordinary
users at a low rate and lets each user read their own profiles.

%install
cp -a "%{hotline_root}/." "%{buildroot}"

# $1 is the number of versions that are installed once this step is done. Stored profiles belong to
# no package, so they stay. `hotline` is of use even where the daemon cannot run, so no step fails.
%post
if [ "$1" = 1 ]; then
  systemctl enable hotlined.service >/dev/null 2>&1 || :
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
  # An administrator's choice to keep it stopped stays.
  if [ "$1" = 1 ]; then verb=start; else verb=try-restart; fi
  systemctl $verb hotlined.service || :
fi

%preun
if [ "$1" = 0 ]; then
  systemctl disable hotlined.service >/dev/null 2>&1 || :
  if [ -d /run/systemd/system ]; then
    systemctl stop hotlined.service || :
  fi
  # Python leaves these when root runs Numba, and they would keep the folder from being removed.
  find /usr/share/hotline/python -name __pycache__ -prune -exec rm -rf {} + 2>/dev/null || :
fi

%postun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
fi

%files
%defattr(-,root,root,-)
%dir /etc/hotline
%config(noreplace) /etc/hotline/hotlined.conf
/usr/bin/*
/usr/lib/systemd/system/hotlined.service
/usr/share/hotline
/usr/share/bash-completion
/usr/share/fish
/usr/share/zsh
%doc /usr/share/doc/hotline
/usr/share/man/man?/*
