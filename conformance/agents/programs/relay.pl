# Carries loopback connections over standard input and output. relay.py describes the frames.
use strict;
use Socket;

$SIG{PIPE} = 'IGNORE';
binmode STDIN;
binmode STDOUT;

sub send_all {
    my ($handle, $bytes) = @_;
    while (length $bytes) {
        my $sent = syswrite($handle, $bytes) or return;
        substr($bytes, 0, $sent, '');
    }
}

socket(my $listener, PF_INET, SOCK_STREAM, 0) or die "socket: $!\n";
bind($listener, sockaddr_in(0, INADDR_LOOPBACK)) or die "bind: $!\n";
listen($listener, 64) or die "listen: $!\n";
my ($port) = sockaddr_in(getsockname $listener);
send_all(\*STDOUT, "relay on port $port\n");

my ($count, $inbox, %clients) = (0, '');
while (1) {
    my $ready = '';
    vec($ready, fileno $_, 1) = 1 for \*STDIN, $listener, values %clients;
    select($ready, undef, undef, undef) > 0 or next;

    for my $id (grep { vec($ready, fileno $clients{$_}, 1) } keys %clients) {
        my $bytes = '';
        sysread($clients{$id}, $bytes, 65536) or delete $clients{$id};
        send_all(\*STDOUT, pack('N N/a*', $id, $bytes));
    }
    if (vec($ready, fileno $listener, 1) and accept(my $client, $listener)) {
        $clients{ ++$count } = $client;
    }
    next unless vec($ready, fileno STDIN, 1);
    sysread(STDIN, $inbox, 65536, length $inbox) or exit;
    while (length $inbox >= 8) {
        my ($id, $size) = unpack('N N', $inbox);
        last if length $inbox < 8 + $size;
        my $frame = substr($inbox, 0, 8 + $size, '');
        my $client = delete $clients{$id} or next;
        send_all($client, substr($frame, 8));
    }
}
