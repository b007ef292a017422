//! This module signs JSON Web Tokens with ES256.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair},
};
use serde_json::{Value, json};

/// A key that exists only while its issuer runs.
pub struct SigningKey {
    pair: EcdsaKeyPair,
    id: String,
}

impl SigningKey {
    pub fn generate(id: String) -> Option<Self> {
        let random = SystemRandom::new();
        let document = EcdsaKeyPair::generate_pkcs8(&ES256, &random).ok()?;
        let pair = EcdsaKeyPair::from_pkcs8(&ES256, document.as_ref(), &random).ok()?;
        Some(Self { pair, id })
    }

    /// Returns the public key as a JSON Web Key.
    pub fn public_jwk(&self) -> Value {
        // The point is a tag byte followed by its two coordinates.
        let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
        json!({ "kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "kid": self.id, "x": BASE64.encode(x), "y": BASE64.encode(y) })
    }

    pub fn sign(&self, claims: &Value) -> Option<String> {
        let header = json!({ "alg": "ES256", "typ": "at+jwt", "kid": self.id });
        let signed = [&header, claims]
            .map(|part| BASE64.encode(part.to_string()))
            .join(".");
        let signature = self
            .pair
            .sign(&SystemRandom::new(), signed.as_bytes())
            .ok()?;
        Some(format!("{signed}.{}", BASE64.encode(signature)))
    }
}

/// Returns the claims of a token, without checking its signature.
pub fn unverified_claims(token: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64.decode(token.split('.').nth(1)?).ok()?).ok()
}
