#!/busybox/sh
# shellcheck shell=dash
# A guest's first process. It mounts the host's folders, and then runs the scripts that the host
# names on the console. With with_systemd=1 among the kernel's arguments, it becomes systemd.
set -e
export PATH=/busybox
for module in /modules/*.ko; do insmod "$module"; done

mkdir -p /dev /etc /opt /proc /run /sys /tmp /usr /var/lib /work
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
chmod 755 /
chmod 1777 /tmp
ln -s usr/bin usr/lib usr/lib64 usr/sbin /
share() { mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$2" "$1" "/$1"; }
share usr ro,cache=loose
share opt ro,cache=loose
share work cache=mmap

export HOME=/tmp PATH=/opt/bin:/usr/bin:/busybox
cd /work
run_jobs() {
  while echo "guest is idle" && read -r job; do
    status=0
    /busybox/sh -e "$job.sh" </dev/null >"$job.out" 2>"$job.err" || status=$?
    echo "$status" >"$job.status"
  done
}
if [ "${with_systemd:-0}" = 0 ]; then
  run_jobs
  exit
fi

# Hotline is then installed where `cmake --install` puts it.
mount --bind /opt /usr/local
mkdir -p /home /var/tmp
echo root:x:0:0::/:/bin/sh >/etc/passwd
echo root:x:0: >/etc/group
: >/etc/machine-id
(
  until systemctl is-active --quiet basic.target 2>/dev/null; do sleep 1; done
  run_jobs </dev/console
) &
exec /usr/lib/systemd/systemd --unit=basic.target --show-status=no
