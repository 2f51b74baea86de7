# Opens sockets for the host, which remote.py describes. It loads no module.
my ($STREAM, $PACKET, $NONBLOCK, $IN_PROGRESS, $AGAIN) = (1, 17, 04000, 115, 11);
# These mean that the rules were never asked: no port or buffer was free, or the socket was not.
my %UNSENT = map { $_ => 1 } $AGAIN, 99, 105, 106, 114;
my ($inbox, %sockets, %connecting) = ('');
$SIG{PIPE} = 'IGNORE';
$| = 1;

sub finish {
    my ($id, $errno) = @_;
    delete $sockets{$id};
    delete $connecting{$id};
    print "end $id $errno\n";
}

sub lack { print "none $_[0] ", $! + 0, "\n" }

sub open_one {
    my ($id, $family, $type, $protocol, $where, undef, undef, $source) = @_;
    socket(my $socket, $family, $type | $NONBLOCK, $protocol) or return lack($id);
    $where = pack('H*', $where);
    bind($socket, pack('S n x12', $family, $source)) or return lack($id) if $source;
    $sockets{$id} = $socket;
    if    ($family == $PACKET ? bind($socket, $where) : connect($socket, $where)) { print "up $id\n" }
    elsif ($! == $IN_PROGRESS) { $connecting{$id} = $socket }
    else                       { finish($id, $! + 0) }
}

# A connect has passed the rules when it returns, and one to no address frees the socket again.
sub sweep_ports {
    my ($family, $type, $protocol, $where, $first, $last) = @_;
    socket(my $socket, $family, $type | $NONBLOCK, $protocol) or return $! + 0;
    my ($target, $nowhere, $unsent) = (pack('H*', $where), "\0" x 16, 0);
    for my $port ($first .. $last) {
        vec($target, 1, 16) = $port;
        my $went = $type == $STREAM ? connect($socket, $target) : send($socket, '.', 0, $target);
        $unsent = $! + 0 if !$went && $UNSENT{ $! + 0 };
        connect($socket, $nowhere) if $type == $STREAM;
    }
    return $unsent;
}

# One child takes half of a long sweep, if there is a process to spare.
sub sweep {
    my ($id, $family, $type, $protocol, $where, undef, $first, $last) = @_;
    my @to     = ($family, $type, $protocol, $where);
    my $middle = ($first + $last) >> 1;
    my $child  = $last > $first ? fork : undef;
    exit sweep_ports(@to, $middle + 1, $last) if defined $child && !$child;
    my $unsent = sweep_ports(@to, $first, $child ? $middle : $last);
    $unsent ||= $? >> 8 || $AGAIN if $child && waitpid($child, 0) && $?;
    print "end $id $unsent\n";
}

sub become {
    my ($id, $uid, $gid) = @_;
    ($uid, $gid) = ($uid < 0 ? $< : $uid, $gid < 0 ? $( + 0 : $gid);
    $> = $<;
    $) = $gid;
    $> = $uid;
    print "end $id ", ($> == $uid && $) == $gid ? 0 : 1), "\n";
}

sub look {
    my ($wait) = @_;
    my ($readable, $writable) = ('', '');
    vec($readable, fileno $_, 1) = 1 for \*STDIN, values %sockets;
    vec($writable, fileno $_, 1) = 1 for values %connecting;
    select($readable, $writable, undef, $wait) > 0 or return 0;
    for my $id (grep { vec($writable, fileno $connecting{$_}, 1) } keys %connecting) {
        my $errno = unpack('i', getsockopt(delete $connecting{$id}, 1, 4));
        $errno ? finish($id, $errno) : print "up $id\n";
    }
    for my $id (grep { vec($readable, fileno $sockets{$_}, 1) } keys %sockets) {
        my $size = sysread($sockets{$id}, my $bytes, 16384);
        if    ($size)         { print "data $id ", unpack('H*', $bytes), "\n" }
        elsif (defined $size) { finish($id, 0) }
        elsif ($! != $AGAIN)  { finish($id, $! + 0) }
    }
    return vec($readable, 0, 1);
}

print "hello 0\n";
while (1) {
    look(undef) or next;
    sysread(STDIN, $inbox, 65536, length $inbox) or exit;
    while ($inbox =~ s/^(.*)\n//) {
        my ($verb, $id, @rest) = split / /, $1;
        if    ($verb eq 'open')  { open_one($id, @rest) }
        elsif ($verb eq 'sweep') { sweep($id, @rest) }
        elsif ($verb eq 'become') { become($id, @rest) }
        elsif ($verb eq 'close') { delete $sockets{$id}; delete $connecting{$id} }
        elsif ($verb eq 'sync')  { look(0); print "end $id 0\n" }
        elsif ($sockets{$id})    { syswrite($sockets{$id}, pack('H*', $rest[0])) or finish($id, $! + 0) }
    }
}
