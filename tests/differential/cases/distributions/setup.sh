# shellcheck shell=sh
rm /usr/lib/os-release

# release DISTRIBUTION FILE LINE...
release() {
  mkdir -p "/srv/$1"
  file=/srv/$1/$2
  shift 2
  for line; do echo "$line"; done >"$file"
}

release ubuntu os-release 'NAME="Ubuntu"' 'VERSION_ID="24.04"' 'VERSION="24.04.1 LTS (Noble Numbat)"' 'VERSION_CODENAME=noble' 'ID=ubuntu' 'ID_LIKE=debian'
release ubuntu debian_version 'trixie/sid'
release ubuntu lsb-release 'DISTRIB_ID=Ubuntu' 'DISTRIB_RELEASE=24.04' 'DISTRIB_CODENAME=noble' 'DISTRIB_DESCRIPTION="Ubuntu 24.04.1 LTS"'
release sid os-release 'PRETTY_NAME="Debian GNU/Linux forky/sid"' 'NAME="Debian GNU/Linux"' 'VERSION_CODENAME=forky' 'ID=debian'
release sid debian_version 'forky/sid'
release raspbian os-release 'PRETTY_NAME="Raspbian GNU/Linux 11 (bullseye)"' 'NAME="Raspbian GNU/Linux"' 'VERSION_ID="11"' 'VERSION_CODENAME=bullseye' 'ID=raspbian'
release raspbian debian_version '11.9'
release mint os-release 'NAME="Linux Mint"' 'VERSION="21.3 (Virginia)"' 'ID=linuxmint' 'VERSION_ID="21.3"' 'VERSION_CODENAME=virginia' 'UBUNTU_CODENAME=jammy'
release zorin os-release 'NAME="Zorin OS"' 'ID=zorin' 'ID_LIKE="ubuntu debian"' 'VERSION_ID="17"'
release rhel os-release 'NAME="Red Hat Enterprise Linux"' 'VERSION="9.4 (Plow)"' 'ID="rhel"' 'VERSION_ID="9.4"'
release rhel redhat-release 'Red Hat Enterprise Linux release 9.4 (Plow)'
release rocky os-release 'NAME="Rocky Linux"' 'VERSION="9.4 (Blue Onyx)"' 'ID="rocky"' 'VERSION_ID="9.4"'
release rocky redhat-release 'Rocky Linux release 9.4 (Blue Onyx)'
release centos os-release 'NAME="CentOS Linux"' 'VERSION="7 (Core)"' 'ID="centos"' 'VERSION_ID="7"'
release centos redhat-release 'CentOS Linux release 7.9.2009 (Core)'
release centos centos-release 'CentOS Linux release 7.9.2009 (Core)'
release stream os-release 'NAME="CentOS Stream"' 'VERSION="9"' 'ID="centos"' 'VERSION_ID="9"'
release stream redhat-release 'CentOS Stream release 9'
release stream centos-release 'CentOS Stream release 9'
release fedora os-release 'NAME="Fedora Linux"' 'VERSION="40 (Server Edition)"' 'ID=fedora' 'VERSION_ID=40' 'VERSION_CODENAME=""'
release fedora redhat-release 'Fedora release 40 (Forty)'
release oracle os-release 'NAME="Oracle Linux Server"' 'VERSION="9.4"' 'ID="ol"' 'VERSION_ID="9.4"'
release oracle redhat-release 'Red Hat Enterprise Linux release 9.4 (Plow)'
release oracle oracle-release 'Oracle Linux Server release 9.4'
release amazon os-release 'NAME="Amazon Linux"' 'VERSION="2023"' 'ID="amzn"' 'VERSION_ID="2023"'
release alpine os-release 'NAME="Alpine Linux"' 'ID=alpine' 'VERSION_ID=3.20.1'
release alpine alpine-release '3.20.1'
release arch os-release 'NAME="Arch Linux"' 'ID=arch'
release arch arch-release
release leap os-release 'NAME="openSUSE Leap"' 'VERSION="15.6"' 'ID="opensuse-leap"' 'VERSION_ID="15.6"'
release sles os-release 'NAME="SLES"' 'VERSION="15-SP6"' 'VERSION_ID="15.6"' 'PRETTY_NAME="SUSE Linux Enterprise Server 15 SP6"' 'ID="sles"'
release flatcar os-release 'NAME="Flatcar Container Linux by Kinvolk"' 'ID=flatcar' 'VERSION=4081.2.0' 'VERSION_ID=4081.2.0'
release nixos os-release 'NAME=NixOS' 'ID=nixos' 'VERSION="24.05 (Uakari)"' 'VERSION_CODENAME=uakari' 'VERSION_ID="24.05"'
