//! A scoring service that needs only the core of semspace.
//!
//! ```sh
//! cargo run --no-default-features --example scoring_service -- out/current/best.ssm 127.0.0.1:7878
//! printf 'A dog runs.\tA puppy plays.\n' | nc -N 127.0.0.1 7878
//! ```
//!
//! A client sends lines of two texts with a tab between them, and gets a line back for each. The scorer is
//! opened for each connection, which takes milliseconds, so a new client always gets the current release.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use semspace::Scorer;

const MAX_LINE: u64 = 1 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [path, address] = &arguments[..] else {
        return Err("give a scorer's file, and an address such as 127.0.0.1:7878".into());
    };
    Scorer::open(path)?;
    let listener = TcpListener::bind(address)?;
    println!("listening on {}", listener.local_addr()?);
    for client in listener.incoming() {
        let client = client?;
        let path = path.clone();
        std::thread::spawn(move || serve(&path, &client).map_err(|error| eprintln!("{error}")));
    }
    Ok(())
}

fn serve(path: &str, mut client: &TcpStream) -> Result<(), Box<dyn Error>> {
    let scorer = Scorer::open(path)?;
    let mut reader = BufReader::new(client);
    loop {
        let mut line = String::new();
        match reader.by_ref().take(MAX_LINE).read_line(&mut line)? as u64 {
            0 => return Ok(()),
            MAX_LINE => return Err("a client sent a line of over 1 MiB".into()),
            _ => {}
        }
        let answer = match line.split_once('\t').map(|(first, second)| scorer.score(first, second))
        {
            Some(Ok(score)) => format!("{score:.6}"),
            Some(Err(error)) => format!("error: {}", error.to_string().replace('\n', " ")),
            None => "error: send two texts with a tab between them".into(),
        };
        client.write_all(format!("{answer}\n").as_bytes())?;
    }
}
