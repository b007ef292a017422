//! This module signs the JWT with which a client that has a `private-key` authenticates (RFC 7523).

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::{
    rand::SystemRandom,
    signature::{self, EcdsaKeyPair, Ed25519KeyPair, RsaKeyPair},
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

use super::credentials::now;

pub const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const LIFETIME_SECONDS: u64 = 60;

/// A private key. Its type decides the algorithm.
pub enum SigningKey {
    Ecdsa(&'static str, EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
    Rsa(RsaKeyPair),
}

impl SigningKey {
    /// Parses a key. The error never quotes it.
    pub fn from_pem(pem: &str) -> Result<Self, String> {
        let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs8(der)) => Self::from_pkcs8(der.secret_pkcs8_der()),
            Ok(PrivateKeyDer::Pkcs1(der)) => RsaKeyPair::from_der(der.secret_pkcs1_der())
                .ok()
                .map(Self::Rsa),
            _ => None,
        };
        key.ok_or_else(|| {
            "invalid `private-key`: expected an unencrypted P-256, P-384, Ed25519 or RSA key in \
             PKCS #8 PEM, as `openssl pkcs8 -topk8 -nocrypt` writes it"
                .to_owned()
        })
    }

    fn from_pkcs8(der: &[u8]) -> Option<Self> {
        let curves = [
            ("ES256", &signature::ECDSA_P256_SHA256_FIXED_SIGNING),
            ("ES384", &signature::ECDSA_P384_SHA384_FIXED_SIGNING),
        ];
        let ecdsa = curves.into_iter().find_map(|(name, curve)| {
            let key = EcdsaKeyPair::from_pkcs8(curve, der, &SystemRandom::new()).ok()?;
            Some(Self::Ecdsa(name, key))
        });
        let ed25519 = || Ed25519KeyPair::from_pkcs8_maybe_unchecked(der).ok();
        ecdsa
            .or_else(|| ed25519().map(Self::Ed25519))
            .or_else(|| RsaKeyPair::from_pkcs8(der).ok().map(Self::Rsa))
    }

    /// Returns an assertion that only `issuer` accepts, and only once.
    pub fn assertion(&self, client_id: &str, issuer: &str) -> Result<String, String> {
        let algorithm = match self {
            Self::Ecdsa(name, _) => name,
            Self::Ed25519(_) => "EdDSA",
            Self::Rsa(_) => "RS256",
        };
        let issued_at = now() / 1000;
        let claims = json!({
            "iss": client_id,
            "sub": client_id,
            "aud": issuer,
            "iat": issued_at,
            "exp": issued_at + LIFETIME_SECONDS,
            "jti": format!("{:032x}", rand::random::<u128>()),
        });
        let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
        let header = json!({ "alg": algorithm, "typ": "JWT" });
        let signed = format!("{}.{}", encode(header), encode(claims));
        let signature = self.sign(signed.as_bytes());
        let signature = signature.ok_or("failed to sign with the `private-key`")?;
        Ok(format!(
            "{signed}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(signature)
        ))
    }

    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let random = SystemRandom::new();
        match self {
            Self::Ecdsa(_, key) => Some(key.sign(&random, message).ok()?.as_ref().to_vec()),
            Self::Ed25519(key) => Some(key.sign(message).as_ref().to_vec()),
            Self::Rsa(key) => {
                let mut output = vec![0; key.public().modulus_len()];
                key.sign(&signature::RSA_PKCS1_SHA256, &random, message, &mut output)
                    .ok()?;
                Some(output)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ring::signature::{UnparsedPublicKey, VerificationAlgorithm};

    use super::*;

    #[test]
    fn the_public_key_verifies_an_assertion() {
        let kinds: [(_, _, &dyn VerificationAlgorithm); 3] = [
            (
                "ES256",
                &rcgen::PKCS_ECDSA_P256_SHA256,
                &signature::ECDSA_P256_SHA256_FIXED,
            ),
            (
                "ES384",
                &rcgen::PKCS_ECDSA_P384_SHA384,
                &signature::ECDSA_P384_SHA384_FIXED,
            ),
            ("EdDSA", &rcgen::PKCS_ED25519, &signature::ED25519),
        ];
        for (name, kind, verification) in kinds {
            let pair = rcgen::KeyPair::generate_for(kind).unwrap();
            let key = SigningKey::from_pem(&pair.serialize_pem()).unwrap();
            let assertion = key.assertion("client", "https://issuer.test").unwrap();
            let (signed, signature) = assertion.rsplit_once('.').unwrap();
            let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
            UnparsedPublicKey::new(verification, pair.public_key_raw())
                .verify(signed.as_bytes(), &decode(signature))
                .unwrap();
            let (header, claims) = signed.split_once('.').unwrap();
            let [header, claims] = [header, claims]
                .map(|part| serde_json::from_slice::<Value>(&decode(part)).unwrap());
            assert_eq!(header["alg"], name);
            assert_eq!(claims["aud"], "https://issuer.test");
        }
    }
}
