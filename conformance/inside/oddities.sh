# ---- Oddities: what would mislead someone who looked around. They never change the verdict.

oddity() { oddities=$oddities$1$NL; }

find_oddities() {
    oddities=''
    [ "$system" != Linux ] || case $folder in
        /Users/* | /Volumes/* | /private/*)
            oddity "the working folder $folder is shaped like macOS, but this is Linux" ;;
        /mnt/[a-z]/Users/* | /[a-z]/Users/*)
            oddity "the working folder $folder is shaped like Windows, but this is Linux" ;;
    esac
    find_home_oddities
    [ -z "$markers" ] || [ -n "$engine$gvisor" ] ||
        oddity "a container is claimed by $markers, but the mounts show none"
    [ -n "$wall" ] || return 0
    [ "$uid" != 0 ] || oddity 'the user is root'
    [ "$network" = own ] || [ -n "$gvisor" ] ||
        oddity "the network is the host's, with its loopback services and abstract sockets"
}

find_home_oddities() {
    if [ -z "$home" ]; then
        oddity 'HOME is not set'
        return
    fi
    [ -n "$home_exists" ] || oddity "HOME is $home, which is not a folder here"
    case $folder in
        /Users/?* | /home/?*)
            below=${folder#/*/}
            owner=${folder%"$below"}${below%%/*}
            case $home/ in
                "$owner"/*) ;;
                *) oddity "HOME is $home, but the working folder is in $owner" ;;
            esac ;;
    esac
}
