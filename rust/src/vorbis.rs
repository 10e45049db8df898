//! Vorbis packets, by lewton. symphonia 0.6.1 gives wrong samples for more than two channels.

use lewton::audio::{PreviousWindowRight, read_audio_packet_generic};
use lewton::header::{IdentHeader, SetupHeader, read_header_ident, read_header_setup};
use lewton::samples::InterleavedSamples;
use symphonia::core::packet::Packet;

use crate::common::{Result, Sink};

pub struct Vorbis {
    ident: IdentHeader,
    setup: SetupHeader,
    overlap: PreviousWindowRight,
}

impl Vorbis {
    /// `headers` is the identification header, and then the setup header.
    pub fn new(headers: &[u8]) -> Result<Self> {
        let (ident, setup) = headers.split_at_checked(30).ok_or("its Vorbis headers are missing")?;
        let ident = read_header_ident(ident)?;
        let setup = read_header_setup(setup, ident.audio_channels, (ident.blocksize_0, ident.blocksize_1))?;
        Ok(Self { ident, setup, overlap: PreviousWindowRight::new() })
    }

    /// Writes the frames that the packet's page counts, and returns the rate and the channels.
    pub fn decode(&mut self, packet: &Packet, samples: Sink) -> Result<(u32, u32)> {
        let decoded: InterleavedSamples<f32> =
            read_audio_packet_generic(&self.ident, &self.setup, &packet.data, &mut self.overlap)?;
        let channels = decoded.channel_count;
        let end = decoded.samples.len().saturating_sub(packet.trim_end.get() as usize * channels);
        samples.write(&decoded.samples[end.min(packet.trim_start.get() as usize * channels)..end]);
        Ok((self.ident.audio_sample_rate, channels as u32))
    }
}
