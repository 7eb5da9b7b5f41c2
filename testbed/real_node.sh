# The first process of a node's mount and process namespaces. When it ends, all of the node does.
# real_node.py starts it, with the folder that it has prepared and the kubelet's command.
set -euo pipefail
folder=$1
kubelet=$2
shift 2

if [ $$ -ne 1 ]; then
    echo "this would cover the host's folders: it needs namespaces of its own" >&2
    exit 1
fi

mount() { command mount --no-mtab "$@"; } # Otherwise it makes /run/mount on the host.

# Until /proc is replaced it shows the id that the host knows this process by.
read -r host_pid _ </proc/self/stat
echo "$host_pid" >"$folder/pid"
mount -t proc proc /proc

# The kubelet sets these, and no namespace holds them. So it gets copies.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
    kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
    copy=$folder/sysctl-${setting##*/}
    cat "/proc/sys/$setting" >"$copy"
    mount --bind "$copy" "/proc/sys/$setting"
done

# Whole parents are covered, so that not even a mount point is made on the host.
mount -t tmpfs tmpfs /run
touch /run/kubelet
mount --bind "$kubelet" /run/kubelet # A home folder, and so the cache, may be under /var/lib.
mount -t tmpfs tmpfs /var/lib
mount -t tmpfs tmpfs /var/log
mkdir /var/lib/kubelet /var/log/pods
mount --bind "$folder/kubelet" /var/lib/kubelet
mount --make-rshared /var/lib/kubelet
mount --bind "$folder/logs" /var/log/pods

# The runtime makes the host paths that pods ask for, such as /dev/log.
mkdir /run/dev
mount -t tmpfs tmpfs /run/dev
cp --archive --one-file-system /dev/. /run/dev
mount --rbind /dev/pts /run/dev/pts
mount --rbind /dev/shm /run/dev/shm # The folder may be in there.
mount --move /run/dev /dev
mount --make-rshared /run

containerd --config "$folder/containerd.toml" &
until [ -S "$folder/containerd.sock" ]; do
    kill -0 $!
    sleep 0.05
done
ctr --address "$folder/containerd.sock" --namespace k8s.io \
    images import --snapshotter native "$folder/images.tar"

# A test that stops the kubelet makes this pipe first, and writes to it to have the kubelet back.
keep_kubelet() {
    until /run/kubelet "$@"; do
        [ -p "$folder/resume" ] || return
        read -r _ <"$folder/resume"
    done
}

keep_kubelet "$@" &
wait -n
