# Holds a network namespace, and carries its Ethernet frames over standard input and output.
# It loads no module. A message is a letter, a card's number, a length and a body:
#   F  a frame, either way             T  make a TAP of this name
#   N  a request for netlink           R  read this file, or this link
#   S  pass on every waiting frame
# All but F are answered by their own letter. It ends with its input, and its TAPs go with it.
my ($NETLINK, $RAW, $READ_WRITE, $NONBLOCK) = (16, 3, 2, 04000);
my ($TUNSETIFF, $TAP_WITH_NO_HEADER) = (0x400454ca, 0x1002);
socket(my $kernel, $NETLINK, $RAW, 0) or die "netlink: $!\n";
my ($inbox, $outbox, @taps) = ('', '');

sub queue { $outbox .= pack('a C N/a*', @_) }

sub flush {
    substr($outbox, 0, syswrite(STDOUT, $outbox) // exit(1), '') while length $outbox;
}

sub drain {
    my ($most) = @_;
    for my $card (0 .. $#taps) {
        for (1 .. $most) {
            sysread($taps[$card], my $frame, 65536) or last;
            queue('F', $card, $frame);
            flush() if length $outbox > 65536;
        }
    }
}

sub ask_kernel {
    send($kernel, $_[0], 0) or die "netlink: $!\n";
    my $all = '';
    while (sysread($kernel, my $part, 65536)) {
        $all .= $part;
        while (length $part) {
            my ($length, $type) = unpack('L S', $part);
            return $all if $type == 2 || $type == 3;    # An acknowledgement, or a dump's end.
            substr($part, 0, ($length + 3) & ~3, '');
        }
    }
    die "netlink: $!\n";
}

sub make_tap {
    sysopen(my $tap, '/dev/net/tun', $READ_WRITE | $NONBLOCK) or die "/dev/net/tun: $!\n";
    my $request = pack('a16 s x22', $_[0], $TAP_WITH_NO_HEADER);
    ioctl($tap, $TUNSETIFF, $request) or die "/dev/net/tun: $!\n";
    push @taps, $tap;
    return '';
}

sub content {
    return readlink $_[0] if -l $_[0];
    open(my $file, '<', $_[0]) or return '';
    read($file, my $text, 1 << 20);
    return $text;
}

while (1) {
    flush();
    my $ready = '';
    vec($ready, fileno $_, 1) = 1 for \*STDIN, @taps;
    select($ready, undef, undef, undef);
    drain(256);
    next unless vec($ready, 0, 1);
    sysread(STDIN, $inbox, 1 << 16, length $inbox) or exit;
    while (length $inbox >= 6 && length $inbox >= 6 + unpack('x2 N', $inbox)) {
        my ($kind, $card, $body) = unpack('a C N/a*', $inbox);
        substr($inbox, 0, 6 + length $body, '');
        if    ($kind eq 'F') { syswrite($taps[$card], $body) }
        elsif ($kind eq 'T') { queue('T', 0, make_tap($body)) }
        elsif ($kind eq 'N') { queue('N', 0, ask_kernel($body)) }
        elsif ($kind eq 'R') { queue('R', 0, content($body)) }
        elsif ($kind eq 'S') { drain(100_000); queue('S', 0, '') }
    }
}
