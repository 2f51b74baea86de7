# Prints which system calls are refused before they reach the kernel's own code. Each is made
# with arguments that the kernel must reject, so none does anything: only the error differs.
use strict;
use POSIX ();

my $generic = { close => 57, ioctl => 29, unshare => 97, add_key => 217, request_key => 218,
                keyctl => 219, bpf => 280, userfaultfd => 282 };
my $numbers = {
    x86_64 => { close => 3, ioctl => 16, unshare => 272, add_key => 248, request_key => 249,
                keyctl => 250, bpf => 321, userfaultfd => 323 },
    aarch64 => $generic,
    riscv64 => $generic,
}->{ (POSIX::uname())[4] };
exit 1 unless $numbers && length(pack "p", "") == 8;

my ($EBADF, $EFAULT, $EINVAL, $EOPNOTSUPP) = (9, 14, 22, 95);
my ($NEW_USER_NAMESPACE, $TIOCSTI) = (0x10000000, 0x5412);

# A filter may kill, so each call has a process of its own.
sub refused {
    my ($name, $usual, @arguments) = @_;
    defined(my $child = fork) or exit 1;
    if (!$child) {
        syscall($numbers->{$name}, @arguments, (0) x (5 - @arguments));
        POSIX::_exit($! == $usual ? 0 : 1);
    }
    waitpid $child, 0;
    return $? != 0;
}

exit 1 if refused("close", $EBADF, -1);
for my $call (
    ["unshare", $EINVAL, $NEW_USER_NAMESPACE | 1], ["keyctl", $EOPNOTSUPP, 9999],
    ["bpf", $EINVAL, 9999], ["add_key", $EFAULT], ["request_key", $EFAULT],
    ["userfaultfd", $EINVAL, 0x7fffffff],
) {
    print "$call->[0]\0" if refused(@$call);
}
# The kernel ignores a request's upper half, so a filter must do so too.
print "TIOCSTI\0" if 2 == grep { refused("ioctl", $EBADF, -1, $TIOCSTI | $_ << 32) } 0, 1;
