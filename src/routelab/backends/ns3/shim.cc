// The bridge between ns-3 and routelab's runtime. It decides nothing: it builds ns-3's objects,
// and reports what they do as notices, which engine.py fetches with `Next`.
//
// The runtime's packets and events are known here only by a token. WITH_TCP and WITH_CAPTURES add
// what is slow to compile, for the runs that need it.

#include "ns3/drop-tail-queue.h"
#include "ns3/error-model.h"
#include "ns3/point-to-point-channel.h"
#include "ns3/point-to-point-net-device.h"
#include "ns3/rng-seed-manager.h"
#include "ns3/simulator.h"
#ifdef WITH_TCP
#include "ns3/internet-stack-helper.h"
#include "ns3/tcp-header.h"
#include "ns3/tcp-l4-protocol.h"
#include "ns3/tcp-socket-base.h"
#include "ns3/uinteger.h"
#include "ns3/virtual-net-device.h"
#endif
#ifdef WITH_CAPTURES
#include "ns3/ipv4-header.h"
#include "ns3/trace-helper.h"
#include "ns3/udp-header.h"
#endif

#include <cstring>
#include <deque>
#include <unordered_map>

namespace SHIM {
using namespace ns3;
using Word = int64_t;

// These three mirror their namesakes in engine.py.
enum What { DUE, ARRIVED, STARTED, CORRUPTED, FLUSHED, SEGMENT, RECEIVED, RETRANSMITTED };
enum Fate { REFUSED, WAITS, GOES_FIRST };
struct Notice { Word what, time, subject, size, payload; };

constexpr uint16_t IPV4 = 0x0800;
constexpr Word PPP_BYTES = 2;

std::deque<Notice> notices;
std::unordered_map<uint64_t, Word> tokens;  // by the uid of each ns-3 packet on a link

void Note(What what, Word subject, Word size = 0, Word payload = 0) {
    notices.push_back({what, Simulator::Now().GetTimeStep(), subject, size, payload});
    if (what != STARTED) Simulator::Stop();  // the runtime may answer, and at this very time
}

void NoteEnd(What what, Ptr<const Packet> packet) {
    Note(what, tokens.extract(packet->GetUid()).mapped());
}

// A device has one queue, so this one holds two of ns-3's: for priority packets and the rest.
// A device queues even what it can send at once, which must not count against the limit.
struct Lanes : Queue<Packet> {
    Ptr<Queue<Packet>> first = CreateObject<DropTailQueue<Packet>>();
    Ptr<Queue<Packet>> rest = CreateObject<DropTailQueue<Packet>>();
    bool nextGoesFirst = false;
    DataRate rate;
    Time freeAt;

    // Also in the nanosecond in which the device becomes free, though it may not know yet.
    bool IsIdle() { return Simulator::Now() >= freeAt && first->IsEmpty() && rest->IsEmpty(); }

    bool Enqueue(Ptr<Packet> packet) override {
        return (nextGoesFirst ? first : rest)->Enqueue(packet);
    }
    Ptr<Packet> Dequeue() override { return Take(STARTED); }
    Ptr<Packet> Remove() override { return Take(FLUSHED); }
    Ptr<const Packet> Peek() const override { return (first->IsEmpty() ? rest : first)->Peek(); }

    Ptr<Packet> Take(What what) {
        bool hasWaited = first->IsEmpty();
        Ptr<Packet> packet = (hasWaited ? rest : first)->Dequeue();
        if (packet && what == STARTED)
            freeAt = Simulator::Now() + rate.CalculateBytesTxTime(packet->GetSize());
        if (packet) Note(what, tokens.at(packet->GetUid()), hasWaited);
        if (packet && what == FLUSHED) tokens.erase(packet->GetUid());
        return packet;
    }
};

// ns-3's error model, which tells of each packet that it ruins. The device's own trace would
// do, but every kind of callback takes cppyy a tenth of a second to compile.
struct Errors : ErrorModel {
    Ptr<RateErrorModel> rate = CreateObject<RateErrorModel>();

    bool DoCorrupt(Ptr<Packet> packet) override {
        return rate->IsCorrupt(packet) && (NoteEnd(CORRUPTED, packet), true);
    }
    void DoReset() override {}
};

// One way of a link. A channel has a single delay, so each way gets a channel of its own.
struct Link {
    Ptr<PointToPointNetDevice> sender = CreateObject<PointToPointNetDevice>();
    Ptr<PointToPointChannel> channel = CreateObject<PointToPointChannel>();
    Ptr<Errors> errors = CreateObject<Errors>();
    Ptr<Lanes> lanes = CreateObject<Lanes>();
};

std::vector<Ptr<Node>> routers;
std::vector<Link> links;

Ipv4Address AddressOf(Word router) { return Ipv4Address((10 << 24) + router + 1); }

#ifdef WITH_CAPTURES
// What a capture shows: a TCP segment as it is, and anything else as UDP.
Ptr<Packet> Readable(Word size, Word source, Word destination, Word port, Word payload) {
    if (payload) {
        Ptr<Packet> segment = reinterpret_cast<Packet*>(payload);
        std::vector<uint8_t> bytes(size);
        segment->CopyData(bytes.data(), size);
        return Create<Packet>(bytes.data(), size);
    }
    if (size < 28 || size > 65535) return Create<Packet>(size);
    Ptr<Packet> packet = Create<Packet>(size - 28);
    UdpHeader udp;
    udp.SetSourcePort(port);
    udp.SetDestinationPort(port);
    packet->AddHeader(udp);
    Ipv4Header ip;
    ip.SetSource(AddressOf(source));
    ip.SetDestination(AddressOf(destination));
    ip.SetProtocol(17);
    ip.SetTtl(64);
    ip.SetPayloadSize(size - 20);
    packet->AddHeader(ip);
    return packet;
}

// Both ways of the cable that `link` belongs to, in one file.
Word Capture(Word link, Word path) {
    PcapHelper pcap;
    auto file = pcap.CreateFile(reinterpret_cast<char*>(path), std::ios::out, PcapHelper::DLT_PPP);
    for (Word way : {link, link ^ 1}) pcap.HookDefaultSink(links[way].sender, "Sniffer", file);
    return 0;
}
#endif

#ifdef WITH_TCP
std::vector<Ptr<VirtualNetDevice>> receivers;  // by flow

// One end of a connection: a host whose only device hands its IP packets to the runtime.
Ptr<Socket> AddHost(Word flow, Word flowBack, Word router, const char* congestionControl,
                    Word packetSize, Word stop) {
    Ptr<Node> host = CreateObject<Node>();
    InternetStackHelper stack;
    stack.SetIpv6StackInstall(false);
    stack.Install(host);
    Ptr<VirtualNetDevice> device = receivers.at(flowBack) = CreateObject<VirtualNetDevice>();
    device->SetAddress(Mac48Address::Allocate());
    device->SetMtu(packetSize);
    device->SetSendCallback([=](Ptr<Packet> packet, const Address&, const Address&, uint16_t) {
        // The reference taken here is given up in `EndPayload`.
        if (Simulator::Now() < NanoSeconds(stop))
            Note(SEGMENT, flow, packet->GetSize() + PPP_BYTES, Word(GetPointer(packet)));
        return true;
    });
    host->AddDevice(device);
    Ptr<Ipv4> ip = host->GetObject<Ipv4>();
    uint32_t interface = ip->AddInterface(device);
    ip->AddAddress(interface, {AddressOf(router), Ipv4Mask("/8")});
    ip->SetUp(interface);

    Ptr<Socket> socket =
        host->GetObject<TcpL4Protocol>()->CreateSocket(TypeId::LookupByName(congestionControl));
    socket->SetAttribute("SegmentSize", UintegerValue(packetSize - PPP_BYTES - 20 - 32));
    socket->SetAttribute("SndBufSize", UintegerValue(1 << 25));
    socket->SetAttribute("RcvBufSize", UintegerValue(1 << 25));
    return socket;
}

// `flow` carries `bytes` of data, or data without end if that is 0, and the next flow the acks.
Word AddTransfer(Word flow, Word source, Word destination, Word congestionControl, Word packetSize,
                 Word bytes, Word start, Word stop) {
    auto name = reinterpret_cast<const char*>(congestionControl);
    receivers.resize(flow + 2);
    Ptr<Socket> sender = AddHost(flow, flow + 1, source, name, packetSize, stop);
    Ptr<Socket> listener = AddHost(flow + 1, flow, destination, name, packetSize, stop);
    InetSocketAddress server(AddressOf(destination), 10000 + flow % 30000);
    listener->Bind(server);
    listener->Listen();
    listener->SetAcceptCallback({}, [=](Ptr<Socket> accepted, const Address&) {
        accepted->SetRecvCallback([=](Ptr<Socket> socket) {
            while (Ptr<Packet> data = socket->Recv()) Note(RECEIVED, flow, data->GetSize());
        });
    });

    auto left = std::make_shared<Word>(bytes ? bytes : INT64_MAX);
    auto fill = [=](Ptr<Socket> socket, uint32_t) {
        for (Word chunk; (chunk = std::min<Word>(*left, 1 << 16)); *left -= chunk)
            if (socket->GetTxAvailable() < chunk || socket->Send(Create<Packet>(chunk)) < 0) break;
    };
    sender->SetSendCallback(fill);
    sender->TraceConnectWithoutContext(
        "Retransmission",
        Callback<void, Ptr<const Packet>, const TcpHeader&, const Address&, const Address&,
                 Ptr<const TcpSocketBase>>([=](auto&&...) {
            if (Simulator::Now() < NanoSeconds(stop)) Note(RETRANSMITTED, flow);
        }));
    Simulator::ScheduleWithContext(sender->GetNode()->GetId(), NanoSeconds(start), [=] {
        sender->Bind();
        sender->Connect(server);
    });
    return 0;
}

Word EndPayload(Word flow, Word payload, Word isDelivered) {
    Ptr<Packet> packet(reinterpret_cast<Packet*>(payload), false);
    Ptr<VirtualNetDevice> device = receivers[flow];
    if (isDelivered)
        Simulator::ScheduleWithContext(device->GetNode()->GetId(), Time(0), [=] {
            device->Receive(packet, IPV4, device->GetAddress(), device->GetAddress(),
                            NetDevice::PACKET_HOST);
        });
    return 0;
}
#endif

Word End() {
    Simulator::Destroy();
    routers.clear(), links.clear(), notices.clear(), tokens.clear();
#ifdef WITH_TCP
    receivers.clear();
#endif
    return 0;
}

Word Begin(Word seed, Word routerCount) {
    RngSeedManager::SetRun(seed);
    RngSeedManager::ResetNextStreamIndex();  // or a run would depend on the runs before it
    while (routerCount--) routers.push_back(CreateObject<Node>());
    return 0;
}

Word AddLink(Word source, Word target, Word limit, Word inBytes, Word priorityLimit) {
    Link& link = links.emplace_back();
    link.lanes->first->SetMaxSize(QueueSize(PACKETS, priorityLimit));
    // ns-3 ignores a limit of 0, but no packet fits in one byte either.
    link.lanes->rest->SetMaxSize(QueueSize(inBytes || !limit ? BYTES : PACKETS, limit ? limit : 1));
    link.errors->rate->SetUnit(RateErrorModel::ERROR_UNIT_PACKET);
    link.errors->rate->AssignStreams(links.size());
    link.sender->SetQueue(link.lanes);
    routers[source]->AddDevice(link.sender);
    link.sender->Attach(link.channel);

    Ptr<PointToPointNetDevice> receiver = CreateObject<PointToPointNetDevice>();
    routers[target]->AddDevice(receiver);
    receiver->Attach(link.channel);
    receiver->SetReceiveErrorModel(link.errors);
    receiver->SetReceiveCallback([](Ptr<NetDevice>, Ptr<const Packet> packet, uint16_t,
                                    const Address&) { return NoteEnd(ARRIVED, packet), true; });
    return 0;
}

Word SetLink(Word number, Word bitsPerSecond, Word delay, Word lossInTrillionths) {
    Link& link = links[number];
    link.sender->SetDataRate(link.lanes->rate = DataRate(bitsPerSecond));
    link.channel->SetAttribute("Delay", TimeValue(NanoSeconds(delay)));
    link.errors->rate->SetRate(lossInTrillionths / 1e12);
    lossInTrillionths ? link.errors->Enable() : link.errors->Disable();
    return 0;
}

Word Flush(Word link) {
    while (links[link].lanes->Remove()) {}
    return 0;
}

// `size` is on the wire, so it includes the two bytes that the device adds.
Word Send(Word number, Word token, Word size, Word hasPriority, Word source, Word destination,
          Word port, Word payload) {
    size = std::max<Word>(0, size - PPP_BYTES);
#ifdef WITH_CAPTURES
    auto packet = Readable(size, source, destination, port, payload);
#else
    auto packet = Create<Packet>(size);
#endif
    Link& link = links[number];
    bool goesFirst = link.lanes->nextGoesFirst = hasPriority || link.lanes->IsIdle();
    tokens[packet->GetUid()] = token;
    if (link.sender->Send(packet, Address(), IPV4)) return goesFirst ? GOES_FIRST : WAITS;
    tokens.erase(packet->GetUid());
    return REFUSED;
}

Word Schedule(Word time, Word token) {
    Simulator::Schedule(NanoSeconds(time) - Simulator::Now(), [=] { Note(DUE, token); });
    return 0;
}

// Runs ns-3 until it has something to tell. The notice lasts until the next call.
Word Next() {
    static Notice notice;
    while (notices.empty()) Simulator::Run();
    notice = notices.front();
    notices.pop_front();
    return Word(&notice);
}

// Asking cppyy for each function would have it compile a wrapper for each.
Word AddressOfFunction(const char* name) {
#define ENTRY(function) if (!strcmp(name, #function)) return Word(&function);
    ENTRY(Begin) ENTRY(End) ENTRY(AddLink) ENTRY(SetLink)
    ENTRY(Flush) ENTRY(Send) ENTRY(Schedule) ENTRY(Next)
#ifdef WITH_TCP
    ENTRY(AddTransfer) ENTRY(EndPayload)
#endif
#ifdef WITH_CAPTURES
    ENTRY(Capture)
#endif
#undef ENTRY
    return 0;
}
}  // namespace SHIM
