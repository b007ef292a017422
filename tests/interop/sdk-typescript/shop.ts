// What both servers offer.

import { z } from "zod";

const stock = new Map([["apple", 3]]);

function text(value: string) {
    return { type: "text" as const, text: value };
}

export const greet = {
    config: {
        description: "Greets a customer",
        inputSchema: z.object({ name: z.string().describe("The customer's name") }),
        annotations: { readOnlyHint: true },
    },
    handler: ({ name }: { name: string }) => ({ content: [text(`Hello, ${name}!`)] }),
};

export const count = {
    config: {
        description: "Counts an item in stock",
        inputSchema: z.object({ item: z.string().default("apple").describe("The item's name") }),
        outputSchema: z.object({ item: z.string(), count: z.number().int() }),
        annotations: { readOnlyHint: true },
    },
    handler: ({ item }: { item: string }) => {
        const found = { item, count: stock.get(item) ?? 0 };
        return { content: [text(JSON.stringify(found))], structuredContent: found };
    },
};

export const restock = {
    config: {
        description: "Adds to the stock",
        inputSchema: z.object({
            item: z.string().describe("The item's name"),
            count: z.number().int().positive().describe("How many to add"),
        }),
        annotations: { readOnlyHint: false, destructiveHint: false },
    },
    handler: ({ item, count }: { item: string; count: number }) => {
        stock.set(item, (stock.get(item) ?? 0) + count);
        return { content: [text("restocked")] };
    },
};

export const hours = {
    config: { description: "The opening hours", mimeType: "text/plain" },
    handler: (uri: URL) => ({ contents: [{ uri: uri.href, text: "9 to 5" }] }),
};

export const advertise = {
    config: { description: "Asks for an advertisement" },
    handler: () => ({ messages: [{ role: "user" as const, content: text("Advertise our apples.") }] }),
};
