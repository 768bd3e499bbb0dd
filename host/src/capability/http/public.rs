//! Keeping a request to public addresses.
//!
//! A name is judged by the very answer that the client then connects to, so a second answer
//! cannot lead elsewhere.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, LazyLock},
};

use ipnet::IpNet;
use reqwest::{
    ClientBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
};
use url::{Host, Url};

use crate::text::url::is_loopback;

/// What IANA's special-purpose registries keep off the internet, multicast, tunnels that embed
/// an IPv4 address, and Azure's own services. The first three of IPv6 are all but `2000::/3`.
const NOT_PUBLIC: &str = "
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12
    192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24
    203.0.113.0/24 224.0.0.0/3
    ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";
/// A network with IPv6 alone reaches IPv4 through this prefix.
const NAT64: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

#[derive(Debug, thiserror::Error)]
#[error("its name leads to {0}, which is not a public address")]
pub(super) struct NotPublic(IpAddr);

struct PublicOnly(Arc<dyn Resolve>);

struct SystemResolver;

/// An address in a URL meets no resolver, so it is judged here.
pub(super) fn may_be_public(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_public(address.into()),
        Some(Host::Ipv6(address)) => is_public(address.into()),
        _ => !is_loopback(url),
    }
}

pub(super) fn restrict(builder: ClientBuilder) -> ClientBuilder {
    restrict_with(builder, SystemResolver)
}

/// A proxy would look the name up by itself, from within its own network.
fn restrict_with(builder: ClientBuilder, resolver: impl Resolve + 'static) -> ClientBuilder {
    builder
        .no_proxy()
        .dns_resolver(PublicOnly(Arc::new(resolver)))
}

fn is_public(address: IpAddr) -> bool {
    static RANGES: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
        let ranges = NOT_PUBLIC.split_whitespace();
        Vec::from_iter(ranges.map(|range| range.parse().expect("the range is valid")))
    });
    let address = match address.to_canonical() {
        IpAddr::V6(address) if address.segments().starts_with(&NAT64) => {
            Ipv4Addr::from_bits(address.to_bits() as u32).into()
        }
        address => address,
    };
    !RANGES.iter().any(|range| range.contains(&address))
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let resolving = self.0.resolve(name);
        Box::pin(async {
            let found: Vec<SocketAddr> = resolving.await?.collect();
            match found.iter().find(|address| !is_public(address.ip())) {
                Some(address) => Err(NotPublic(address.ip()).into()),
                None => Ok(Box::new(found.into_iter()) as Addrs),
            }
        })
    }
}

impl Resolve for SystemResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str().to_owned(), 0)).await?;
            Ok(Box::new(found) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::{io::ErrorKind, net::TcpListener};

    use super::*;
    use crate::{
        capability::http::explain,
        record::request::Fault,
        system::{http::client_builder, tls},
        text::url::parse_url,
    };

    /// Gives these addresses for any name.
    struct Stub(&'static str);

    impl Resolve for Stub {
        fn resolve(&self, _: Name) -> Resolving {
            let found = self.0.split(' ');
            let found = found.map(|address| SocketAddr::new(address.parse().unwrap(), 0));
            Box::pin(async { Ok(Box::new(found) as Addrs) })
        }
    }

    #[tokio::test]
    async fn a_name_resolves_only_if_all_its_addresses_are_public() {
        let private = "127.0.0.1,127.9.9.9,0.0.0.0,10.1.2.3,172.31.255.255,192.168.0.1,100.100.100.200,\
            169.254.169.254,168.63.129.16,224.0.0.1,255.255.255.255,::1,::,fe80::1,fd00:ec2::254,ff02::1,\
            ::ffff:10.0.0.1,::10.0.0.1,64:ff9b::a00:1,64:ff9b:1::1,2002:a00:1::,2001::1,8.8.8.8 10.0.0.1";
        let public =
            "8.8.8.8,172.32.0.1,100.128.0.1,2606:4700::1 1.1.1.1,::ffff:8.8.8.8,64:ff9b::808:808";
        for (answers, is_public) in [(private, false), (public, true)] {
            for answer in answers.split(',') {
                let resolver = PublicOnly(Arc::new(Stub(answer)));
                let found = resolver.resolve("a.example".parse().unwrap()).await;
                assert_eq!(found.is_ok(), is_public, "{answer}");
            }
        }
    }

    #[tokio::test]
    async fn a_name_that_leads_to_loopback_is_denied_with_no_connection() {
        let ours = TcpListener::bind("127.0.0.1:0").unwrap();
        ours.set_nonblocking(true).unwrap();
        let port = ours.local_addr().unwrap().port();
        let url = parse_url(&format!("http://a.example:{port}")).unwrap();
        let builder = client_builder(&url, tls::config(false, None).unwrap());
        let client = restrict_with(builder, Stub("127.0.0.1")).build().unwrap();

        let error = client.get(url.clone()).send().await.unwrap_err();
        assert!(matches!(explain(&url, &error), Fault::Denied(why) if why.contains("127.0.0.1")));
        assert_eq!(ours.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }

    #[test]
    fn an_address_in_a_url_is_judged_however_it_is_spelled() {
        let private =
            "localhost a.localhost 127.1 0x7f000001 2130706433 0 012.0.0.1 [::1] [::ffff:a00:1]";
        for (hosts, is_public) in [(private, false), ("8.8.8.8 a.example", true)] {
            for host in hosts.split(' ') {
                let url = parse_url(&format!("http://{host}/")).unwrap();
                assert_eq!(may_be_public(&url), is_public, "{host}");
            }
        }
    }
}
